// An allocator's runs are summed twice, by size class and by arena. A slab, or a page of a mixed
// run, is pinned when live blocks take some of it but no more than a quarter; its bytes are shared
// equally among those blocks. Only they are looked at one by one, so a dense heap costs next to
// nothing.
#include "src/engine/summary/fragmentation.h"

#include "src/engine/own/slabs.h"

#include <string.h>

enum {
	MOST_ROWS = 256, // of classes, and of arenas, for each allocator
	MOST_PINNERS = 64,
};

// Rows by class or by arena.
struct table {
	ch_usages rows;
	struct ch_map by_key; // 1 + an index in `rows`
};

struct survey {
	const struct ch_heap *heap;
	const struct ch_used_pages *used;
	const struct ch_ownership *ownership;
	uint64_t page;
	struct ch_pinner *by_class; // of the classes; names are left for the end
	const struct ch_class **classes;
	ch_block last_counted;

	// Of one allocator at a time.
	struct table sizes, arenas;
	CH_ARRAY(uint64_t) mixed_sizes; // ascending
};

static struct ch_usage *row_of(struct table *table, enum ch_run_kind kind, uint64_t key)
{
	union ch_value *known = ch_map_at(&table->by_key, key * CH_RUN_KIND_COUNT + kind);
	if (!known->number) {
		CH_PUSH(&table->rows, (struct ch_usage){.kind = kind, .key = key});
		known->number = table->rows.count;
	}
	return &table->rows.items[known->number - 1];
}

static uint64_t block_bytes(const struct ch_heap_run *run)
{
	return run->live.bytes + run->cached.bytes + run->free.bytes;
}

static struct ch_usage *class_row(struct survey *survey, const struct ch_heap_run *run)
{
	uint64_t size = run->kind == CH_RUN_SPARE ? 0 : CH_MIN(run->size, CH_MAX_SUM);
	if (run->kind == CH_RUN_LARGE) {
		for (size = 1; size < block_bytes(run) && size < CH_MAX_SUM;)
			size *= 2;
	}
	return row_of(&survey->sizes, run->kind, size);
}

static struct ch_usage *arena_row(struct survey *survey, const struct ch_heap_run *run)
{
	return row_of(&survey->arenas, CH_RUN_MIXED, run->arena);
}

static struct ch_usage usage_of(const struct ch_heap_run *run)
{
	return (struct ch_usage){.live = run->live,
	                         .cached = run->cached,
	                         .free = run->free,
	                         .released = CH_MIN(run->returned, run->free.bytes)};
}

static bool subtract(struct ch_tally *rest, struct ch_tally part)
{
	return !__builtin_sub_overflow(rest->count, part.count, &rest->count) &&
	       !__builtin_sub_overflow(rest->bytes, part.bytes, &rest->bytes);
}

// What the runs leave of the allocator's totals. False if they hold more, as when a damaged part of
// the heap was left out after the walk.
static bool find_rest(const struct ch_allocator *allocator, struct ch_usage *rest)
{
	struct ch_usage all = {
	    .live = allocator->live, .cached = allocator->cached, .free = allocator->free};
	*rest = all;
	CH_FOR_EACH (run, &allocator->runs) {
		if (!subtract(&rest->live, run->live) || !subtract(&rest->cached, run->cached) ||
		    !subtract(&rest->free, run->free)) {
			*rest = all;
			return false;
		}
	}
	return true;
}

static uint64_t overlap(const struct ch_blocks *blocks, size_t block, struct ch_range range)
{
	return CH_MIN(blocks->address[block] + ch_blocks_size(blocks, block), range.end) -
	       CH_MAX(blocks->address[block], range.start);
}

static struct ch_usage *mixed_class_row(struct survey *survey, uint64_t size)
{
	size_t low = 0;
	for (size_t high = survey->mixed_sizes.count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (survey->mixed_sizes.items[middle] < size)
			low = middle + 1;
		else
			high = middle;
	}
	return low < survey->mixed_sizes.count
	           ? row_of(&survey->sizes, CH_RUN_MIXED, survey->mixed_sizes.items[low])
	           : row_of(&survey->sizes, CH_RUN_OTHER, 0);
}

// The one place that asks who holds a block.
static struct ch_pinner *pinner_of(struct survey *survey, ch_block block)
{
	uint32_t number =
	    ch_class_of_malloc_block(survey->ownership, block, survey->heap->live.address[block]);
	survey->classes[number] = &survey->ownership->classes.items[number];
	return &survey->by_class[number];
}

// `bytes` is how much of the range takes memory.
static void judge(struct survey *survey, const struct ch_heap_run *run, struct ch_range range,
                  uint64_t bytes)
{
	const struct ch_blocks *live = &survey->heap->live;
	size_t first = ch_blocks_after(live, range.start), end = first;
	for (uint64_t taken = 0; end < live->count && live->address[end] < range.end; end++) {
		taken += overlap(live, end, range);
		if (taken > bytes / CH_PINNED_SHARE)
			return;
	}
	if (first == end)
		return;
	ch_tally_add(&arena_row(survey, run)->pinned, (struct ch_tally){1, bytes});
	struct ch_usage *row = run->kind == CH_RUN_SLAB ? class_row(survey, run) : NULL;
	uint64_t share = bytes / (end - first), odd = bytes % (end - first);
	for (size_t block = first; block < end; block++) {
		uint64_t size = ch_blocks_size(live, block), part = share + (block - first < odd);
		if (run->kind == CH_RUN_MIXED && (!row || size != ch_blocks_size(live, block - 1)))
			row = mixed_class_row(survey, size);
		ch_tally_add(&row->pinned, (struct ch_tally){block == first, part});
		struct ch_pinner *pinner = pinner_of(survey, block);
		pinner->pinned += part;
		// A block may lie in two pages.
		if (block != survey->last_counted)
			ch_tally_add(&pinner->blocks, (struct ch_tally){1, size});
		survey->last_counted = block;
	}
}

// A pinned page is much filled by free blocks, and by none alone, so one of them starts or ends in
// it.
static void judge_pages(struct survey *survey, const struct ch_heap_run *run)
{
	const struct ch_blocks *blocks = &survey->heap->free;
	uint64_t size = survey->page, free_bytes = 0;
	struct ch_range page = {0};
	for (size_t i = ch_blocks_after(blocks, run->extent.start);
	     i < blocks->count && blocks->address[i] < run->extent.end; i++) {
		const uint64_t ends[] = {blocks->address[i],
		                         blocks->address[i] + ch_blocks_size(blocks, i) - 1};
		for (size_t side = 0; side < 2; side++) {
			if (ends[side] >= page.end) {
				page = (struct ch_range){ends[side] & -size, (ends[side] & -size) + size};
				free_bytes = 0;
			} else if (side) {
				break;
			}
			bool was_judged = free_bytes > size / CH_PINNED_SHARE;
			free_bytes += overlap(blocks, i, page);
			if (!was_judged && free_bytes > size / CH_PINNED_SHARE &&
			    page.start >= run->extent.start && page.end <= run->extent.end)
				judge(survey, run, page, size);
		}
	}
}

static void add_returned_mixed(struct survey *survey, const struct ch_heap_run *run)
{
	const struct ch_blocks *blocks = &survey->heap->free;
	for (struct ch_range rest = run->extent, gap;
	     ch_ranges_next_gap(&survey->used->ranges, &rest, &gap);) {
		for (size_t i = ch_blocks_after(blocks, gap.start);
		     i < blocks->count && blocks->address[i] < gap.end; i++) {
			uint64_t size = ch_blocks_size(blocks, i), bytes = overlap(blocks, i, gap);
			struct ch_usage *row = blocks->address[i] + size == run->extent.end
			                           ? row_of(&survey->sizes, CH_RUN_SPARE, 0)
			                           : mixed_class_row(survey, size);
			row->returned += bytes;
			arena_row(survey, run)->returned += bytes;
		}
	}
}

static void add_returned(struct survey *survey, const struct ch_heap_run *run)
{
	if (run->kind == CH_RUN_MIXED) {
		add_returned_mixed(survey, run);
	} else if (run->free.bytes) {
		uint64_t idle = ch_idle_block_bytes(survey->used, &survey->heap->free, run->extent);
		class_row(survey, run)->returned += CH_MIN(idle, run->free.bytes);
		arena_row(survey, run)->returned += CH_MIN(idle, run->free.bytes);
	}
}

static int by_value(const void *left, const void *right)
{
	return CH_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void add_runs(struct survey *survey, const ch_heap_runs *runs)
{
	CH_FOR_EACH (run, runs) {
		if (!block_bytes(run))
			continue;
		struct ch_usage usage = usage_of(run);
		ch_usage_add(class_row(survey, run), &usage);
		ch_usage_add(arena_row(survey, run), &usage);
	}
	survey->mixed_sizes.count = 0;
	CH_FOR_EACH (row, &survey->sizes.rows) {
		if (row->kind == CH_RUN_MIXED)
			CH_PUSH(&survey->mixed_sizes, row->key);
	}
	CH_SORT(&survey->mixed_sizes, by_value);
	CH_FOR_EACH (run, runs) {
		add_returned(survey, run);
		uint64_t bytes = run->extent.end - run->extent.start;
		bytes -= CH_MIN(bytes, usage_of(run).released);
		if (run->kind == CH_RUN_MIXED && bytes)
			judge_pages(survey, run);
		else if (run->kind == CH_RUN_SLAB && run->live.count &&
		         run->live.bytes <= bytes / CH_PINNED_SHARE)
			judge(survey, run, run->extent, bytes);
	}
}

static int by_unused_bytes(const void *left, const void *right)
{
	const struct ch_usage *a = left, *b = right;
	int order = CH_COMPARE(a->kind == CH_RUN_OTHER, b->kind == CH_RUN_OTHER);
	order = order ? order : CH_COMPARE(ch_usage_unused(b), ch_usage_unused(a));
	order = order ? order : CH_COMPARE(a->kind, b->kind);
	return order ? order : CH_COMPARE(a->key, b->key);
}

// Empties the table into the snapshot's. `rest` takes in the rows that there is no room for.
static void keep_largest(const struct survey *survey, struct table *table, struct ch_usage rest,
                         ch_usages *kept)
{
	CH_FOR_EACH (row, &table->rows)
		row->returned =
		    survey->used->is_complete ? CH_MIN(row->returned, row->free.bytes) : row->released;
	CH_SORT(&table->rows, by_unused_bytes);
	CH_FOR_EACH (row, &table->rows) {
		row->allocator = rest.allocator;
		row->is_returned_known = rest.is_returned_known;
		row->is_released_known = rest.is_released_known;
		if (row->kind == CH_RUN_OTHER || row - table->rows.items >= MOST_ROWS)
			ch_usage_add(&rest, row);
		else
			CH_PUSH(kept, *row);
	}
	if (rest.live.count || rest.cached.count || rest.free.count || rest.live.bytes ||
	    rest.cached.bytes || rest.free.bytes || rest.pinned.bytes)
		CH_PUSH(kept, rest);
	CH_ARRAY_RELEASE(&table->rows);
	ch_map_release(&table->by_key);
}

static void add_allocator(struct survey *survey, uint32_t number, struct ch_fragmentation *result)
{
	const struct ch_allocator *allocator = &survey->heap->allocators.items[number];
	struct ch_usage rest;
	if (find_rest(allocator, &rest))
		add_runs(survey, &allocator->runs);
	rest.allocator = number;
	rest.kind = CH_RUN_OTHER;
	rest.is_released_known = !allocator->forgets_returned && !rest.free.bytes;
	rest.is_returned_known = survey->used->is_complete ? !rest.free.bytes : rest.is_released_known;
	keep_largest(survey, &survey->sizes, rest, &result->classes);
	keep_largest(survey, &survey->arenas, rest, &result->arenas);
}

static int by_pinned_bytes(const void *left, const void *right, void *names)
{
	const struct ch_pinner *a = left, *b = right;
	int order = CH_COMPARE(b->pinned, a->pinned);
	order = order ? order : strcmp(ch_names_text(names, a->owner), ch_names_text(names, b->owner));
	return order ? order : strcmp(ch_names_text(names, a->type), ch_names_text(names, b->type));
}

static void add_pinners(const struct survey *survey, struct ch_snapshot *snapshot)
{
	const struct ch_owner_tree *owners = &survey->ownership->tree;
	struct ch_names names = {0}; // the snapshot gets only those of the largest
	CH_ARRAY(struct ch_pinner) all = {0};
	CH_AUTO_MAP by_name = {0};
	for (size_t id = 0; id < survey->ownership->classes.count; id++) {
		const struct ch_class *class = survey->classes[id];
		if (!class)
			continue;
		CH_AUTO_TEXT path = {0};
		ch_node_path(owners, class->position.node, &path);
		ch_name owner = ch_names_add(&names, ch_text_string(&path));
		ch_name type = ch_names_add(&names, ch_names_text(owners->names, class->name));
		union ch_value *known = ch_map_at(&by_name, ch_key_pair(owner, type));
		if (!known->number) {
			CH_PUSH(&all, (struct ch_pinner){.owner = owner, .type = type});
			known->number = all.count;
		}
		ch_pinner_add(&all.items[known->number - 1], &survey->by_class[id]);
	}
	if (all.count)
		qsort_r(all.items, all.count, sizeof(*all.items), by_pinned_bytes, &names);
	struct ch_pinner rest = {0};
	CH_FOR_EACH (pinner, &all) {
		if (pinner - all.items >= MOST_PINNERS) {
			ch_pinner_add(&rest, pinner);
			continue;
		}
		pinner->owner = ch_names_add(&snapshot->names, ch_names_text(&names, pinner->owner));
		pinner->type = ch_names_add(&snapshot->names, ch_names_text(&names, pinner->type));
		CH_PUSH(&snapshot->fragmentation.pinners, *pinner);
	}
	if (all.count > MOST_PINNERS)
		CH_PUSH(&snapshot->fragmentation.pinners, rest);
	CH_ARRAY_RELEASE(&all);
	ch_names_release(&names);
}

void ch_measure_fragmentation(const struct ch_process *process, const struct ch_heap *heap,
                              const struct ch_used_pages *used,
                              const struct ch_ownership *ownership, struct ch_snapshot *snapshot)
{
	CH_AUTO_FREE struct ch_pinner *by_class = ch_alloc(ownership->classes.count, sizeof(*by_class));
	CH_AUTO_FREE const struct ch_class **classes =
	    ch_alloc(ownership->classes.count, sizeof(void *));
	struct survey survey = {.heap = heap,
	                        .used = used,
	                        .ownership = ownership,
	                        .page = ch_page_size(process),
	                        .by_class = by_class,
	                        .classes = classes,
	                        .last_counted = CH_NO_BLOCK};
	for (uint32_t number = 0; number < heap->allocators.count; number++)
		add_allocator(&survey, number, &snapshot->fragmentation);
	add_pinners(&survey, snapshot);
	snapshot->fragmentation.is_known = heap->allocators.count;
	CH_ARRAY_RELEASE(&survey.mixed_sizes);
}
