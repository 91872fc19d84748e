#include "src/query/views.h"

#include "src/query/totals.h"

#include <string.h>

static struct ch_view *view_of(const struct ch_snapshot *base)
{
	struct ch_view *view = CH_NEW(struct ch_view);
	*view = (struct ch_view){*base, base};
	return view;
}

// Leaves room for `most` blocks.
static void clear_blocks(struct ch_snapshot *snapshot, size_t most)
{
	snapshot->live = (struct ch_blocks){0};
	snapshot->edges = (struct ch_edges){0};
	snapshot->slabs = (__typeof__(snapshot->slabs)){0};
	snapshot->row = ch_alloc_column(most, sizeof(*snapshot->row));
	if (snapshot->sites.call_of_block)
		snapshot->sites.call_of_block = ch_alloc_column(most, sizeof(uint32_t));
}

// It has the call of the base's block `like`, unless that is CH_NO_BLOCK.
static ch_block add_block(struct ch_view *view, struct ch_range extent, uint32_t row, ch_block like)
{
	struct ch_snapshot *snapshot = &view->snapshot;
	ch_block block = snapshot->live.count;
	ch_blocks_add(&snapshot->live, extent.start, extent.end - extent.start);
	snapshot->row[block] = row;
	if (snapshot->sites.call_of_block && like != CH_NO_BLOCK)
		snapshot->sites.call_of_block[block] = view->base->sites.call_of_block[like];
	return block;
}

static ch_block copy_block(struct ch_view *view, ch_block block)
{
	const struct ch_blocks *live = &view->base->live;
	uint64_t start = live->address[block];
	return add_block(view, (struct ch_range){start, start + ch_blocks_size(live, block)},
	                 view->base->row[block], block);
}

// `lifted` is given, for each of the base's blocks, the one of malloc's that it is or lies in; or
// CH_NO_BLOCK.
static void lift_blocks(struct ch_view *view, ch_block *lifted)
{
	const struct ch_snapshot *base = view->base;
	const struct ch_blocks *live = &base->live;
	ch_block next = 0;
	CH_FOR_EACH (slab, &base->slabs) {
		for (; next < live->count && live->address[next] < slab->extent.start; next++)
			lifted[next] = copy_block(view, next);
		bool is_empty = next == live->count || live->address[next] >= slab->extent.end;
		ch_block whole = slab->row < base->rows.count ? add_block(view, slab->extent, slab->row,
		                                                          is_empty ? CH_NO_BLOCK : next)
		                                              : CH_NO_BLOCK;
		for (; next < live->count && live->address[next] < slab->extent.end; next++)
			lifted[next] = whole;
	}
	for (; next < live->count; next++)
		lifted[next] = copy_block(view, next);
}

// `source` is the base's, and `holder` is what it became; for a root that is CH_NO_BLOCK.
static void lift_edges_of(struct ch_view *view, const ch_block *lifted, size_t source,
                          ch_block holder)
{
	const struct ch_snapshot *base = view->base;
	const struct ch_edges *from = &base->edges;
	struct ch_edges *edges = &view->snapshot.edges;
	bool is_root = holder == CH_NO_BLOCK;
	uint64_t start = is_root ? 0 : base->live.address[source] - view->snapshot.live.address[holder];
	for (size_t edge = from->first[source]; edge < from->first[source + 1]; edge++) {
		ch_block pointee = from->target[edge], target = lifted[pointee];
		bool is_in_slab = ch_row_of(base, pointee)->pool;
		if (target == CH_NO_BLOCK || (is_in_slab && target == holder))
			continue;
		if (!is_in_slab && from->owning_edge[pointee] == edge)
			edges->owning_edge[target] = edges->count;
		edges->target[edges->count] = target;
		edges->is_weak[edges->count] = ch_edge_is_weak(from, edge);
		edges->offset[edges->count] = is_root ? 0 : CH_MIN(start + from->offset[edge], UINT32_MAX);
		edges->via[edges->count++] = from->via[edge];
		edges->first[1 + (is_root ? view->snapshot.live.count : holder)]++;
	}
}

static void lift_edges(struct ch_view *view, const ch_block *lifted)
{
	size_t sources = view->base->live.count, blocks = view->snapshot.live.count;
	size_t most = view->base->edges.count;
	struct ch_edges *edges = &view->snapshot.edges;
	*edges = (struct ch_edges){.first = ch_alloc_column(blocks + 2, sizeof(uint32_t)),
	                           .target = ch_alloc_column(most, sizeof(ch_block)),
	                           .offset = ch_alloc_column(most, sizeof(uint32_t)),
	                           .via = ch_alloc_column(most, sizeof(uint32_t)),
	                           .owning_edge = ch_alloc_column(blocks, sizeof(uint32_t)),
	                           .is_weak = ch_alloc_column(most, sizeof(bool))};
	memset(edges->owning_edge, 0xff, blocks * sizeof(uint32_t));
	for (size_t source = 0; source < sources; source++) {
		if (lifted[source] != CH_NO_BLOCK)
			lift_edges_of(view, lifted, source, lifted[source]);
	}
	for (size_t source = 0; source <= sources; source++) {
		if (source == sources || lifted[source] == CH_NO_BLOCK)
			lift_edges_of(view, lifted, source, CH_NO_BLOCK);
	}
	for (size_t block = 0; block <= blocks; block++)
		edges->first[block + 1] += edges->first[block];
}

struct ch_view *ch_view_of_blocks(const struct ch_snapshot *base, bool with_edges)
{
	struct ch_view *view = view_of(base);
	if (!base->slabs.count)
		return view;
	clear_blocks(&view->snapshot, base->live.count + base->slabs.count);
	CH_AUTO_FREE ch_block *lifted = ch_alloc_column(base->live.count, sizeof(*lifted));
	lift_blocks(view, lifted);
	if (with_edges && base->edges.first)
		lift_edges(view, lifted);
	return view;
}

struct ch_view *ch_view_of_objects(const struct ch_snapshot *base)
{
	struct ch_view *view = view_of(base);
	size_t most = base->slabs.count ? base->live.count : 0;
	clear_blocks(&view->snapshot, most);
	for (ch_block block = 0; block < most; block++) {
		if (ch_row_of(base, block)->objects)
			copy_block(view, block);
	}
	return view;
}

struct ch_view *ch_view_of_no_rows(const struct ch_snapshot *base)
{
	struct ch_view *view = view_of(base);
	clear_blocks(&view->snapshot, 0);
	view->snapshot.has_blocks = false;
	view->snapshot.rows = view->snapshot.outside_rows = (ch_rows){0};
	return view;
}

struct ch_view *ch_view_of_outside(const struct ch_snapshot *base)
{
	struct ch_view *view = ch_view_of_no_rows(base);
	view->snapshot.sizes.count = view->snapshot.sites.rows.count = 0;
	CH_FOR_EACH (row, &base->outside_rows)
		CH_PUSH(&view->snapshot.rows, *row);
	return view;
}

void ch_view_split_block(const struct ch_view *view, ch_block block, ch_portions *portions)
{
	const struct ch_snapshot *base = view->base, *own = &view->snapshot;
	uint64_t start = own->live.address[block], size = ch_blocks_size(&own->live, block);
	portions->count = 0;
	CH_PUSH(portions, (struct ch_portion){own->row[block], start, {1, size}});
	if (!ch_row_of(own, block)->pool)
		return;
	for (ch_block piece = ch_blocks_count_before(&base->live, start);
	     piece < base->live.count && base->live.address[piece] - start < size; piece++) {
		if (base->row[piece] == own->row[block])
			continue;
		struct ch_tally bytes = {0, ch_blocks_size(&base->live, piece)};
		portions->items[0].tally.bytes -= bytes.bytes;
		CH_PUSH(portions, (struct ch_portion){base->row[piece], base->live.address[piece], bytes});
	}
}

void ch_view_destroy(struct ch_view *view)
{
	if (!view)
		return;
	struct ch_snapshot *own = &view->snapshot;
	if (own->row != view->base->row) {
		free(own->row);
		free(own->sites.call_of_block);
		ch_blocks_release(&own->live);
		ch_edges_release(&own->edges);
	}
	if (own->rows.items != view->base->rows.items)
		CH_ARRAY_RELEASE(&own->rows);
	free(view);
}
