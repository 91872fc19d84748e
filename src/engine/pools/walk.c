#include "src/engine/pools/walk.h"

#include "heapwalk/pools/pools.h"

static bool read_bytes(void *symbols, uint64_t address, size_t size, void *out)
{
	return ch_symbols_read(symbols, address, size, out);
}

void ch_find_pools(const struct ch_process *process, struct ch_symbols *symbols,
                   struct ch_heap *heap, struct ch_pools *pools, struct ch_pieces *pieces)
{
	const struct ch_pool_symbols asked = {.context = symbols, .read = read_bytes};
	if (heap->allocators.count)
		ch_pools_walk(process, heap, &asked, pools, &heap->warnings);
	pieces->pools = pools;
	CH_FOR_EACH (slab, &pools->slabs)
		CH_PUSH(&pieces->slabs, (struct ch_cut_slab){.extent = slab->extent,
		                                             .head = slab->head,
		                                             .unlisted = slab->unlisted,
		                                             .anchor = slab->anchor,
		                                             .pool = &pools->pools.items[slab->pool]});
}
