#include "src/query/mixed_tally.h"

#include "src/query/totals.h"

#include <stdio.h>

static int compare_with_slab(const void *address, const void *slab)
{
	struct ch_range extent = ((const struct ch_snapshot_slab *)slab)->extent;
	uint64_t at = *(const uint64_t *)address;
	return at < extent.start ? -1 : at >= extent.end;
}

const struct ch_snapshot_slab *ch_snapshot_slab_at(const struct ch_snapshot *snapshot,
                                                   uint64_t address)
{
	if (!snapshot->slabs.count)
		return NULL;
	return bsearch(&address, snapshot->slabs.items, snapshot->slabs.count,
	               sizeof(*snapshot->slabs.items), compare_with_slab);
}

struct ch_mixed_tally ch_mixed_of_slab(const struct ch_snapshot *snapshot,
                                       const struct ch_snapshot_slab *slab)
{
	const struct ch_blocks *live = &snapshot->live;
	uint64_t bytes = slab->extent.end - slab->extent.start;
	for (ch_block piece = ch_blocks_count_before(live, slab->extent.start);
	     piece < live->count && live->address[piece] < slab->extent.end; piece++)
		bytes -= snapshot->row[piece] == slab->row ? 0 : ch_blocks_size(live, piece);
	return (struct ch_mixed_tally){.count = 1, .bytes = bytes};
}

ch_block ch_first_part(const struct ch_snapshot *snapshot, const struct ch_snapshot_slab *slab)
{
	const struct ch_blocks *live = &snapshot->live;
	for (ch_block piece = ch_blocks_count_before(live, slab->extent.start);
	     piece < live->count && live->address[piece] < slab->extent.end; piece++) {
		if (snapshot->row[piece] == slab->row)
			return piece;
	}
	return CH_NO_BLOCK;
}

// Each look back ends at the part before, so all the parts of a slab together take linear time.
static struct ch_mixed_tally tally_of_part(const struct ch_snapshot *snapshot, ch_block part)
{
	const struct ch_blocks *live = &snapshot->live;
	const struct ch_snapshot_slab *slab = ch_snapshot_slab_at(snapshot, live->address[part]);
	for (ch_block block = part; slab && block && live->address[block - 1] >= slab->extent.start;
	     block--) {
		if (snapshot->row[block - 1] == slab->row)
			slab = NULL;
	}
	return slab ? ch_mixed_of_slab(snapshot, slab) : (struct ch_mixed_tally){0};
}

struct ch_mixed_tally ch_mixed_of_block(const struct ch_snapshot *snapshot, ch_block block)
{
	const struct ch_row *row = ch_row_of(snapshot, block);
	if (ch_row_is_of_slabs(row))
		return tally_of_part(snapshot, block);
	return (struct ch_mixed_tally){!row->objects, ch_blocks_size(&snapshot->live, block),
	                               row->objects != 0};
}

struct ch_range ch_shown_extent(const struct ch_snapshot *snapshot, ch_block block)
{
	uint64_t start = snapshot->live.address[block];
	const struct ch_snapshot_slab *slab = ch_row_is_of_slabs(ch_row_of(snapshot, block))
	                                          ? ch_snapshot_slab_at(snapshot, start)
	                                          : NULL;
	return slab ? slab->extent
	            : (struct ch_range){start, start + ch_blocks_size(&snapshot->live, block)};
}

struct ch_mixed_figure ch_mixed_figure(struct ch_mixed_tally tally)
{
	struct ch_mixed_figure figure;
	struct ch_figure blocks = ch_blocks_figure(tally.count);
	if (!tally.objects)
		snprintf(figure.text, sizeof(figure.text), "%s", blocks.text);
	else
		snprintf(figure.text, sizeof(figure.text), "%s%s%s object%s",
		         tally.count ? blocks.text : "", tally.count ? " and " : "",
		         ch_count_figure(tally.objects).text, tally.objects == 1 ? "" : "s");
	return figure;
}
