// The tracer and its container decoders, with true DWARF over a damaged heap. The linker sends the
// making of symbols here, so that each core's DWARF is read only once.
#include "base/map.h"
#include "tests/fuzz/common/checks.h"
#include "tests/fuzz/common/patched.h"

// NOLINTBEGIN(*-reserved-identifier, cert-dcl*): the linker chooses these names
__typeof__(ch_symbols_create) __real_ch_symbols_create;

struct ch_symbols *__wrap_ch_symbols_create(const struct ch_process *process,
                                            const struct ch_symbols_options *options)
{
	static struct ch_map kept;
	__auto_type entry = ch_map_at(&kept, (uintptr_t)process);
	if (!entry->pointer)
		entry->pointer = __real_ch_symbols_create(process, options);
	return entry->pointer;
}

void __wrap_ch_symbols_destroy(struct ch_symbols *symbols)
{
	(void)symbols;
}
// NOLINTEND(*-reserved-identifier, cert-dcl*)

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	const struct ch_process *process = fuzz_patched_process(bytes, size);
	fuzz_check_analysis(process, NULL, fuzz_patched_address());
	return 0;
}
