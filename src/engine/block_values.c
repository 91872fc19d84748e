#include "src/engine/block_values.h"

void ch_block_values(const struct ch_analysis *analysis, ch_block block, size_t most,
                     ch_typed_values *values)
{
	const ch_typed_values *all = &analysis->typing->watched;
	if (!analysis->first_value) {
		for (size_t i = 0; i < all->count && values->count <= most; i++)
			CH_PUSH(values, all->items[i]);
		return;
	}
	// Other blocks were scanned in between, so a value may yet lie inside the one before it.
	struct ch_range last = {0};
	for (uint32_t at = analysis->first_value[block]; at && values->count <= most;
	     at = analysis->next_value[at - 1]) {
		struct ch_typed_value value = all->items[at - 1];
		if (ch_range_contains(last, value.address))
			continue;
		CH_PUSH(values, value);
		uint64_t size = ch_catalog_facts(analysis->catalog, value.type)->size;
		last = (struct ch_range){value.address,
		                         value.address + CH_MAX((uint64_t)value.count, 1) * size};
	}
}

bool ch_block_string(struct ch_analysis *analysis, ch_block block, struct ch_string *ret)
{
	if (!analysis->string_blocks)
		analysis->string_blocks = ch_string_blocks_create(
		    ch_reader_of(analysis->catalog, &analysis->index), analysis->typing);
	return ch_string_blocks_read(analysis->string_blocks, block, ret);
}
