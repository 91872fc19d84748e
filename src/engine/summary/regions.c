#include "src/engine/summary/regions.h"

// A dump holds little of mapped files, so a row is kept for its mapped bytes as well as for its
// used ones.
enum {
	MOST_ROWS = 64 // of each kind, by each measure
};

static const struct {
	const char *label;
	enum ch_confidence confidence;
} stack_names[CH_STACK_USE_COUNT] = {
    [CH_STACK_MAIN] = {"stack of the main thread", CH_CONFIDENCE_DECLARED},
    [CH_STACK_RUNNING] = {"stacks of running threads", CH_CONFIDENCE_DECLARED},
    [CH_STACK_UNJOINED] = {"stacks of threads that ended and were never joined",
                           CH_CONFIDENCE_INFERRED},
    [CH_STACK_SPARE] = {"stacks kept for new threads", CH_CONFIDENCE_INFERRED},
};

static const char *const rest_labels[CH_REGION_KIND_COUNT] = {
    [CH_REGION_ANONYMOUS] = "(other anonymous memory)",
    [CH_REGION_SHARED] = "(other shared memory)",
    [CH_REGION_FILES] = "(other files)",
    [CH_REGION_STACKS] = "(other stacks)",
};

struct ch_extent ch_extent_of(const struct ch_used_pages *used, const struct ch_segment *segment,
                              struct ch_range range)
{
	uint64_t held_end = CH_MIN(segment->start + segment->present, range.end);
	return (struct ch_extent){range.end - range.start, held_end - CH_MIN(held_end, range.start),
	                          ch_used_bytes(used, range)};
}

// The first that ends after the address, or NULL.
static const struct ch_held_range *held_after(const ch_held_ranges *held, uint64_t address)
{
	size_t low = 0;
	for (size_t high = held->count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (held->items[middle].range.end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low < held->count ? &held->items[low] : NULL;
}

// Returns the index of the row. `holder` may be NULL.
static size_t add_piece(struct ch_region_table *table, struct ch_region piece,
                        const struct ch_held_range *holder)
{
	if (holder && holder->owner) {
		piece.owner = holder->owner;
		piece.confidence = holder->confidence;
	}
	if (holder && holder->pool && piece.kind != CH_REGION_STACKS) {
		piece.is_pool = true;
		piece.label = ch_names_add_safe(&table->labels, holder->pool);
	}
	union ch_value *known =
	    ch_map_at(&table->by_key[piece.kind], ch_key_pair(piece.owner, piece.label));
	if (known->number) {
		struct ch_region *row = &table->rows.items[known->number - 1];
		row->confidence = CH_MIN(row->confidence, piece.confidence);
		ch_extent_add(&row->extent, piece.extent);
	} else {
		CH_PUSH(&table->rows, piece);
		known->number = table->rows.count;
	}
	return known->number - 1;
}

enum ch_region_kind ch_regions_add(struct ch_region_table *table, const struct ch_segment *segment,
                                   struct ch_range range)
{
	struct ch_region_name name = {0};
	ch_name_region(table->process, segment, range.start, &name);
	struct ch_region region = {.kind = name.kind,
	                           .label =
	                               ch_names_add_safe(&table->labels, ch_text_string(&name.label)),
	                           .confidence = name.confidence};
	ch_text_release(&name.label);
	while (range.start < range.end) {
		const struct ch_held_range *next =
		    name.is_of_module ? NULL : held_after(table->held_ranges, range.start);
		bool is_held = next && next->range.start <= range.start;
		uint64_t edge = !next ? range.end : is_held ? next->range.end : next->range.start;
		struct ch_range piece = {range.start, CH_MIN(edge, range.end)};
		region.extent = ch_extent_of(table->used, segment, piece);
		size_t row = add_piece(table, region, is_held ? next : NULL);
		bool goes_on = segment->is_continuation && piece.start == segment->start &&
		               piece.start == table->last_end && row == table->last_row;
		table->rows.items[row].count += !goes_on;
		table->last_row = row;
		table->last_end = range.start = piece.end;
	}
	return name.kind;
}

// Much points into a running thread's stack, and none of it keeps the stack there. An unjoined
// thread belongs to whatever has its handle.
void ch_regions_add_stack(struct ch_region_table *table, const struct ch_listed_stack *stack,
                          struct ch_extent extent)
{
	const struct ch_held_range *holder = held_after(table->held_ranges, stack->handle);
	struct ch_region region = {.kind = CH_REGION_STACKS,
	                           .label = ch_names_add(&table->labels, stack_names[stack->use].label),
	                           .confidence = stack_names[stack->use].confidence,
	                           .extent = extent};
	bool is_held = stack->handle && holder && holder->range.start <= stack->handle;
	size_t row = add_piece(table, region, is_held ? holder : NULL);
	table->rows.items[row].count += stack != table->last_stack;
	table->last_stack = stack;
}

static int by_bytes(const void *left, const void *right)
{
	const struct ch_region *a = left, *b = right;
	int order = CH_COMPARE(b->extent.bytes, a->extent.bytes);
	order = order ? order : CH_COMPARE(a->kind, b->kind);
	order = order ? order : CH_COMPARE(a->owner, b->owner);
	return order ? order : CH_COMPARE(a->label, b->label);
}

static int by_used(const void *left, const void *right)
{
	const struct ch_region *a = left, *b = right;
	int order = CH_COMPARE(b->extent.used, a->extent.used);
	return order ? order : by_bytes(a, b);
}

// Moves the first rows of each kind to the snapshot.
static void keep_first(struct ch_region_table *table, struct ch_snapshot *snapshot)
{
	size_t seen[CH_REGION_KIND_COUNT] = {0}, left = 0;
	CH_FOR_EACH (row, &table->rows) {
		if (seen[row->kind]++ >= MOST_ROWS) {
			table->rows.items[left++] = *row;
			continue;
		}
		row->label = ch_names_add(&snapshot->names, ch_names_text(&table->labels, row->label));
		CH_PUSH(&snapshot->account.regions, *row);
	}
	table->rows.count = left;
}

void ch_regions_finish(struct ch_region_table *table, struct ch_snapshot *snapshot)
{
	CH_SORT(&table->rows, by_used);
	keep_first(table, snapshot);
	CH_SORT(&table->rows, by_bytes);
	keep_first(table, snapshot);
	for (enum ch_region_kind kind = 0; kind < CH_REGION_KIND_COUNT; kind++) {
		struct ch_region rest = {.kind = kind, .confidence = CH_CONFIDENCE_GUESS};
		CH_FOR_EACH (row, &table->rows) {
			if (row->kind == kind) {
				rest.count += row->count;
				ch_extent_add(&rest.extent, row->extent);
			}
		}
		if (rest.count) {
			rest.label = ch_names_add(&snapshot->names, rest_labels[kind]);
			CH_PUSH(&snapshot->account.regions, rest);
		}
		ch_map_release(&table->by_key[kind]);
	}
	CH_SORT(&snapshot->account.regions, by_used);
	CH_ARRAY_RELEASE(&table->rows);
	ch_names_release(&table->labels);
}
