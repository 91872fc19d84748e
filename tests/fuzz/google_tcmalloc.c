#include "tests/fuzz/common/patched.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	return fuzz_walker("google-tcmalloc", bytes, size);
}
