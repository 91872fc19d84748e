// Every stage, behind whatever the readers make of a damaged file. It is slow, so the other targets
// take the stages one by one. Binaries are left out: see debug_info.c.
#include "formats/dump.h"
#include "tests/fuzz/common/checks.h"
#include "tests/fuzz/input.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	const struct ch_file file = {.fd = -1, .bytes = bytes, .size = size};
	CH_AUTO(ch_process) *process = NULL;
	if (!size || !succeeded(ch_dump_read(&file, &process)))
		return 0;
	CH_FOR_EACH (module, &process->modules) {
		module->path = "";
		module->build_id_size = 0;
	}
	fuzz_check_analysis(process, NULL, 0);
	return 0;
}
