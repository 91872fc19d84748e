// Every stage, behind whatever the readers make of a damaged file. It is slow, so the other targets
// take the stages one by one.
#include "base/file.h"
#include "tests/fuzz/common/checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	if (size)
		fuzz_check_stages(&(struct ch_file){.fd = -1, .bytes = bytes, .size = size});
	return 0;
}
