#include "src/query/check.h"

#include "src/query/totals.h"

#include <string.h>

enum {
	WIDEST_HEADER = 16
};

static struct ch_involved_block block_at(const struct ch_snapshot *snapshot, struct ch_range extent,
                                         bool is_free)
{
	ch_block block = ch_blocks_search(&snapshot->live, extent.start);
	// A free block that nothing points to is no leak, and has no owner.
	if (block != CH_NO_BLOCK &&
	    (snapshot->live.address[block] != extent.start ||
	     (is_free && ch_row_of(snapshot, block)->state != CH_STATE_REACHABLE)))
		block = CH_NO_BLOCK;
	return (struct ch_involved_block){extent, is_free, block};
}

// The extent of the last block that starts before the address; all zero if there is none.
static struct ch_range extent_before(const struct ch_blocks *blocks, uint64_t address)
{
	size_t before = ch_blocks_count_before(blocks, address);
	if (!before)
		return (struct ch_range){0};
	uint64_t start = blocks->address[before - 1];
	return (struct ch_range){start, start + ch_blocks_size(blocks, before - 1)};
}

static struct ch_involved_block neighbour_of(const struct ch_snapshot *snapshot, uint64_t start)
{
	const struct ch_blocks *tables[] = {&snapshot->free, &snapshot->live};
	for (size_t i = 0; i < CH_LENGTH(tables); i++) {
		struct ch_range extent = extent_before(tables[i], start);
		if (extent.end && start - extent.end <= WIDEST_HEADER)
			return block_at(snapshot, extent, tables[i] == &snapshot->free);
	}
	return (struct ch_involved_block){.named = CH_NO_BLOCK};
}

static bool is_about_coverage(const char *code)
{
	static const char *const codes[] = {
	    CH_WARNING_TRUNCATED,    CH_WARNING_CORRUPT_DUMP,    CH_WARNING_MISSING_MEMORY,
	    CH_WARNING_HEAP_IN_FLUX, CH_WARNING_UNREADABLE_HEAP, CH_WARNING_UNSUPPORTED_ALLOCATOR,
	    CH_WARNING_BLANK_STACK};
	for (size_t i = 0; i < CH_LENGTH(codes); i++) {
		if (strcmp(code, codes[i]) == 0)
			return true;
	}
	return false;
}

static void add_gaps(ch_words *gaps, const ch_warnings *warnings)
{
	CH_FOR_EACH (warning, warnings) {
		if (is_about_coverage(warning->code))
			CH_PUSH(gaps, warning->message);
	}
}

struct ch_check *ch_check_create(const struct ch_snapshot *snapshot, const struct ch_heap *heap,
                                 const ch_warnings *dump_warnings, size_t most_findings)
{
	struct ch_view *view = ch_view_of_blocks(snapshot, true);
	snapshot = &view->snapshot;
	struct ch_check *check = CH_NEW(struct ch_check);
	*check = (struct ch_check){snapshot, heap,
	                           .has_verdict = heap->findings.count || heap->allocators.count,
	                           .count = heap->findings.count, .view = view};
	for (size_t i = 0; i < CH_MIN(check->count, most_findings); i++) {
		const struct ch_finding *finding = &heap->findings.items[i];
		struct ch_corruption corruption = {
		    .finding = finding,
		    .block = block_at(snapshot, finding->block, finding->is_free),
		    .neighbour = neighbour_of(snapshot, finding->block.start)};
		if (corruption.block.named != CH_NO_BLOCK)
			ch_pointers_find(snapshot, corruption.block.named, &corruption.pointers);
		CH_PUSH(&check->list, corruption);
	}
	add_gaps(&check->gaps, dump_warnings);
	add_gaps(&check->gaps, &heap->warnings);
	return check;
}

void ch_check_destroy(struct ch_check *check)
{
	if (!check)
		return;
	CH_FOR_EACH (corruption, &check->list)
		CH_ARRAY_RELEASE(&corruption->pointers);
	CH_ARRAY_RELEASE(&check->list);
	CH_ARRAY_RELEASE(&check->gaps);
	ch_view_destroy(check->view);
	free(check);
}
