#include "src/engine/model/pool_evidence.h"

enum {
	LARGE_HEAP = 1 << 20, // blocks, and words that lead into mappings
	SMALLEST_SHARE = 32,  // of its bytes, one part in this many
};

bool ch_suspects_need_trace(const struct ch_pieces *pieces, const struct ch_heap *heap,
                            const struct ch_pool_evidence *evidence)
{
	uint64_t live = evidence->mapping_words * sizeof(uint64_t), suspected = 0;
	bool is_described = false;
	CH_FOR_EACH (allocator, &heap->allocators)
		live += allocator->live.bytes;
	CH_FOR_EACH (slab, &pieces->slabs)
		live += slab->is_outside ? slab->extent.end - slab->extent.start : 0;
	size_t blocks = CH_MAX(heap->live.count, pieces->blocks.count);
	CH_FOR_EACH (slab, &evidence->suspects) {
		suspected += slab->extent.end - slab->extent.start;
		is_described |= slab->is_described;
	}
	return suspected && (is_described || blocks + evidence->mapping_words <= LARGE_HEAP ||
	                     suspected >= live / SMALLEST_SHARE);
}

void ch_pool_evidence_release(struct ch_pool_evidence *evidence)
{
	CH_ARRAY_RELEASE(&evidence->suspects);
	CH_ARRAY_RELEASE(&evidence->targets);
	ch_map_release(&evidence->free_slots);
}
