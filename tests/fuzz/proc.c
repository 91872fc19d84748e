// The text of /proc/PID/smaps and /proc/PID/status. The linker sends open() here.
#include "formats/live/proc.h"
#include "formats/live/mappings.h"
#include "tests/fuzz/input.h"

#include <fcntl.h>

static const char *input;

// NOLINTNEXTLINE(*-reserved-identifier, cert-dcl*): the linker chooses the name
int __wrap_open(const char *path, int flags, mode_t mode)
{
	return openat(AT_FDCWD, ch_starts_with(path, "/proc/0/") ? input : path, flags, mode);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	input = fuzz_path(bytes, size);
	struct ch_proc_status status;
	REQUIRE(ch_proc_status(0, &status));
	struct ch_live_mappings mappings = {0};
	succeeded(ch_live_mappings_read(0, &mappings));
	CH_FOR_EACH (mapping, &mappings.list)
		REQUIRE(!mapping->path || strlen(mapping->path) < size);
	ch_live_mappings_release(&mappings);
	return 0;
}
