// A minidump's streams. It differs from core.c only in its seeds.
#include "tests/fuzz/common/checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	fuzz_check_dump(bytes, size);
	return 0;
}
