// ELF and DWARF. The input is the executable of the core whose build-id it holds.
#include "tests/fuzz/common/checks.h"
#include "tests/fuzz/common/patched.h"
#include "tests/fuzz/input.h"

enum {
	MOST_CORES = 4
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	for (unsigned core = 0; core < MOST_CORES; core++) {
		const struct ch_process *process = fuzz_patched_process(&(uint8_t){core}, 1);
		const struct ch_module *executable = process->executable;
		if (!memmem(bytes, size, executable->build_id, executable->build_id_size))
			continue;
		// Only the input may be read.
		CH_FOR_EACH (module, &process->modules) {
			module->path = "";
			module->build_id_size *= module == executable;
		}
		fuzz_check_analysis(process, fuzz_path(bytes, size), executable->extent.end - 1);
		break;
	}
	return 0;
}
