#include "src/capture/recorder.h"

#include "base/user_error.h"
#include "formats/live/proc.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define RECORDER "libcoreheap-recorder.so"

static char *find_recorder(void)
{
	static const char *const places[] = {"", "../lib/coreheap/"};
	CH_AUTO_FREE char *self = ch_proc_program(getpid());
	for (size_t i = 0; self && i < CH_LENGTH(places); i++) {
		CH_AUTO_FREE char *path =
		    ch_format("%.*s%s" RECORDER, (int)(ch_base_name(self) - self), self, places[i]);
		char *found = realpath(path, NULL);
		if (found)
			return found;
	}
	return NULL;
}

struct ch_error *ch_recorder_settings(const struct ch_run_options *options,
                                      char *settings[CH_MOST_SETTINGS])
{
	if (!options->sites && !options->sample.is_set)
		return NULL;
	if (options->sample.is_percent)
		return ch_error_usage("--sample takes a size, such as 512k");
	CH_AUTO_FREE char *recorder = find_recorder();
	if (!recorder)
		return ch_error_create(CH_ERROR_MISSING, "--sites needs " RECORDER
		                                         ", which is neither beside coreheap nor in "
		                                         "../lib/coreheap from there");
	if (strpbrk(recorder, " :"))
		return ch_error_create(CH_ERROR_UNSUPPORTED,
		                       "%s: LD_PRELOAD cannot hold a path with a space or a colon",
		                       recorder);
	// First, so that it sees the calls to an allocator that is preloaded too.
	const char *others = getenv("LD_PRELOAD") ?: "";
	settings[0] = ch_format("LD_PRELOAD=%s%s%s", recorder, *others ? ":" : "", others);
	if (options->sample.is_set)
		settings[1] = ch_format("COREHEAP_SAMPLE=%" PRIu64, options->sample.bytes);
	return NULL;
}
