// For some targets the linker sends the making of symbols here, so that each core's DWARF is read
// only once.
#include "base/map.h"
#include "symbols/symbols.h"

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
