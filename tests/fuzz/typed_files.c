// The files that people type: hints and suppressions.
#include "src/analysis/hints.h"
#include "src/analysis/report/leaks.h"
#include "tests/fuzz/input.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	const char *path = fuzz_path(bytes, size);
	ch_hints hints = {0};
	succeeded(ch_hints_read(path, &hints));
	ch_hints_release(&hints);
	ch_suppressions suppressions = {0};
	succeeded(ch_suppressions_read(path, &suppressions));
	ch_suppressions_release(&suppressions);
	return 0;
}
