#include "src/query/paths.h"

#include "src/query/totals.h"

enum {
	LONGEST_UNFOLDED = 8
};

ch_block ch_edge_source(const struct ch_snapshot *snapshot, uint32_t edge)
{
	size_t low = 0, high = snapshot->live.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (snapshot->edges.first[middle + 1] <= edge)
			low = middle + 1;
		else
			high = middle;
	}
	return low < snapshot->live.count ? low : CH_NO_BLOCK;
}

uint64_t ch_edge_offset(const struct ch_snapshot *snapshot, uint32_t edge)
{
	ch_block source = ch_edge_source(snapshot, edge);
	return snapshot->live.address[source] - ch_shown_extent(snapshot, source).start +
	       snapshot->edges.offset[edge];
}

void ch_path_find(const struct ch_snapshot *snapshot, ch_block block, ch_path *path)
{
	const struct ch_edges *edges = &snapshot->edges;
	CH_ARRAY(ch_block) chain = {0};
	while (block != CH_NO_BLOCK && chain.count < snapshot->live.count) {
		CH_PUSH(&chain, block);
		uint32_t edge = edges->owning_edge[block];
		block = edge == UINT32_MAX ? CH_NO_BLOCK : ch_edge_source(snapshot, edge);
	}

	CH_AUTO_MAP folded = {0};
	for (size_t i = chain.count; i-- > 0;) {
		struct ch_step step = {chain.items[i], edges->owning_edge[chain.items[i]], 1};
		if (chain.count > LONGEST_UNFOLDED && i > 0 && i < chain.count - 1) {
			ch_name type = ch_row_of(snapshot, step.block)->type;
			union ch_value *place = ch_map_at(&folded, ch_key_pair(edges->via[step.edge], type));
			if (place->number) {
				path->items[place->number - 1].count++;
				continue;
			}
			place->number = path->count + 1;
		}
		CH_PUSH(path, step);
	}
	CH_ARRAY_RELEASE(&chain);
}

void ch_referrers_find(const struct ch_snapshot *snapshot, ch_block block, ch_edge_list *referrers)
{
	const struct ch_edges *edges = &snapshot->edges;
	size_t first_root = edges->first[snapshot->live.count], root_count = edges->count - first_root;
	for (size_t i = 0; i < edges->count; i++) {
		size_t edge = i < root_count ? first_root + i : i - root_count;
		if (edges->target[edge] == block && edge != edges->owning_edge[block])
			CH_PUSH(referrers, edge);
	}
}

void ch_pointers_find(const struct ch_snapshot *snapshot, ch_block block, ch_edge_list *pointers)
{
	if (snapshot->edges.owning_edge[block] != UINT32_MAX)
		CH_PUSH(pointers, snapshot->edges.owning_edge[block]);
	ch_referrers_find(snapshot, block, pointers);
}
