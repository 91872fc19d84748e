// The headers and notes of an ELF core, and the link map and ELF headers in its memory.
#include "tests/fuzz/common/checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	fuzz_check_dump(bytes, size);
	return 0;
}
