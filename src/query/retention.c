#include "src/query/retention.h"

#include "src/query/mixed_tally.h"

uint64_t ch_own_bytes(const struct ch_snapshot *snapshot, ch_block block)
{
	return snapshot->slabs.count ? ch_mixed_of_block(snapshot, block).bytes
	                             : ch_blocks_size(&snapshot->live, block);
}

struct ch_retention *ch_retention_create(const struct ch_snapshot *snapshot)
{
	struct ch_retention *retention = CH_NEW(struct ch_retention);
	size_t count = snapshot->live.count;
	const struct ch_dominators *dominators = retention->dominators = ch_dominators_create(snapshot);
	uint64_t *bytes = retention->bytes = ch_alloc_column(count, sizeof(*bytes));
	for (ch_block block = 0; block < count; block++)
		bytes[block] = ch_own_bytes(snapshot, block);
	for (size_t i = count; i-- > 0;) {
		ch_block block = dominators->order[i], parent = dominators->parent[block];
		if (parent != CH_NO_BLOCK)
			bytes[parent] += bytes[block];
	}
	return retention;
}

void ch_retention_destroy(struct ch_retention *retention)
{
	if (!retention)
		return;
	ch_dominators_destroy(retention->dominators);
	free(retention->bytes);
	free(retention);
}
