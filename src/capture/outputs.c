#include "src/capture/outputs.h"

#include "base/user_error.h"
#include "formats/profile/profile.h"
#include "formats/unpack/unpack.h"
#include "src/capture/content.h"

#include <elf.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <zlib.h>

enum {
	HEAD_SIZE = 4096 // a profile may open with blank lines
};

// Why a file that opens with these bytes is kept, or NULL.
static const char *reason_to_keep(const uint8_t *head, size_t size, bool replaces_snapshot)
{
	switch (ch_content_of_head(head, size)) {
	case CH_CONTENT_DUMP:
		return "is a dump";
	case CH_CONTENT_PACKED:
		return "may be a packed dump or snapshot";
	case CH_CONTENT_SNAPSHOT:
		return replaces_snapshot ? NULL : "is a snapshot";
	case CH_CONTENT_OTHER:
		break;
	}
	if (size >= SELFMAG && memcmp(head, ELFMAG, SELFMAG) == 0)
		return "is a program or a library";
	return ch_is_profile(head, size) ? "is a heap profile" : NULL;
}

struct ch_error *ch_overwrite_check(const char *path, bool replaces_snapshot)
{
	uint8_t head[HEAD_SIZE];
	size_t size = sizeof(head);
	CH_TRY(ch_error_about(path, ch_read_head(path, head, &size)));
	const char *reason = size ? reason_to_keep(head, size, replaces_snapshot) : NULL;
	if (reason)
		return ch_error_create(CH_ERROR_SYSTEM, "%s: this %s, and will not be overwritten", path,
		                       reason);
	return NULL;
}

static struct ch_error *create(const char *path, struct ch_output **ret)
{
	CH_TRY(ch_overwrite_check(path, false));
	return ch_error_about(path, ch_output_create(path, ret));
}

struct ch_error *ch_report_check(const char *path)
{
	// Opening and closing a pipe would end its reader's input.
	struct stat status;
	if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
		return NULL;
	CH_AUTO(ch_output) *output = NULL;
	return create(path, &output);
}

struct ch_error *ch_report_write(const char *path, const struct ch_text *text)
{
	CH_AUTO(ch_output) *output = NULL;
	CH_TRY(create(path, &output));
	CH_TRY(ch_error_about(path, ch_output_write(output, text->bytes, text->length)));
	return ch_error_about(path, ch_output_commit(output));
}

// From outside, an earlier export to pprof looks like a packed dump. Inside, it starts with
// field 1.
bool ch_is_pprof_export(const char *path)
{
	enum ch_content content;
	ch_error_destroy(ch_content_of_file(path, &content));
	gzFile file = content == CH_CONTENT_PACKED ? gzopen(path, "rbe") : NULL;
	if (!file)
		return false;
	bool matches = gzgetc(file) == 0x0a;
	gzclose(file);
	return matches;
}

char *ch_snapshot_name_for_dump(const char *path)
{
	if (strcmp(path, "-") == 0)
		return ch_strdup("stdin.chs");
	if (ch_starts_with(path, "/dev/fd/") || ch_starts_with(path, "/proc/self/fd/"))
		return ch_strdup("pipe.chs");
	const char *name = ch_base_name(path);
	return ch_format("%.*s.chs", (int)ch_unpack_stem_length(name), name);
}

// The time keeps a later snapshot of the process from replacing the one to compare it with.
char *ch_snapshot_name_for_pid(uint32_t pid)
{
	char when[32];
	strftime(when, sizeof(when), "%Y%m%d-%H%M%S", localtime(&(time_t){time(NULL)}));
	return ch_format("pid-%u-%s.chs", pid, when);
}
