// The engine and the built-in descriptions, with true DWARF over a damaged heap.
#include "tests/fuzz/common/checks.h"
#include "tests/fuzz/common/patched.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	const struct ch_process *process = fuzz_patched_process(bytes, size);
	fuzz_check_analysis(process, NULL, fuzz_patched_address());
	return 0;
}
