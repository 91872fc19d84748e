// Mappings are cut up by address, so the parts cannot but add up. What an allocator manages is set
// aside first, then what is reserved, the files and the stacks; the rest is "other". The
// allocators' share is divided by the tallies of their blocks, and what no block takes is overhead.
// Its used bytes are divided by where the blocks lie: only the pages that are not used are looked
// at, so a dense heap costs nothing.
#include "src/engine/summary/account.h"

#include "src/engine/summary/regions.h"

#include <elf.h>

enum {
	MOST_MAPPINGS = 16, // of each use
	MOST_VVAR_BYTES = 64 << 10,
};

struct accountant {
	const struct ch_process *process;
	const struct ch_heap *heap;
	const struct ch_used_pages *used;
	bool records_no_access; // the writer marks the mappings that cannot be accessed
	ch_ranges managed;
	struct ch_stack_list stacks;
	struct ch_region_table regions;
	struct ch_account *account;
	struct ch_extent of_allocators;
	uint64_t live_lost, free_lost; // bytes of blocks that the dump lacks
	struct ch_names names;         // of all mappings; the snapshot gets only the largest
	CH_ARRAY(struct ch_mapping) mappings;
	struct ch_map by_name; // 1 + an index in `mappings`
};

// Takes from the front of `rest` a piece that lies wholly inside the set, or wholly outside it.
static struct ch_range next_piece(const ch_ranges *set, struct ch_range *rest, bool *is_inside)
{
	const struct ch_range *next = ch_ranges_after(set, rest->start);
	*is_inside = next && next->start <= rest->start;
	uint64_t edge = !next ? rest->end : *is_inside ? next->end : next->start;
	struct ch_range piece = {rest->start, CH_MIN(edge, rest->end)};
	rest->start = piece.end;
	return piece;
}

// An allocator's own variables count with the rest of its library.
static void find_managed(struct accountant *accountant)
{
	ch_ranges statics = {0};
	CH_FOR_EACH (module, &accountant->process->modules) {
		CH_FOR_EACH (data, &module->data)
			CH_PUSH(&statics, *data);
	}
	ch_ranges_normalize(&statics);
	CH_FOR_EACH (allocator, &accountant->heap->allocators) {
		CH_FOR_EACH (range, &allocator->managed) {
			for (struct ch_range rest = *range, gap; ch_ranges_next_gap(&statics, &rest, &gap);)
				CH_PUSH(&accountant->managed, gap);
		}
	}
	ch_ranges_normalize(&accountant->managed);
	CH_ARRAY_RELEASE(&statics);
}

// gcore writes inaccessible memory out as read-only zeros. The kernel's pages below the vdso can
// look the same.
static bool is_reserved(const struct accountant *accountant, const struct ch_segment *segment)
{
	const struct ch_process *process = accountant->process;
	if (accountant->records_no_access || segment->access != CH_READ || segment->path ||
	    !(segment->present + segment->lost))
		return !segment->access;
	if (ch_process_auxv(process, AT_SYSINFO_EHDR) - segment->start <= MOST_VVAR_BYTES)
		return false;
	struct ch_range rest = {segment->start, segment->end};
	for (struct ch_run run; ch_memory_next_run(&process->memory, &rest, &run);) {
		if (run.bytes[0] || memcmp(run.bytes, run.bytes + 1, run.size - 1) != 0)
			return false;
	}
	return true;
}

// The mappings of one file count as one, and so do those of one module's zero-filled data.
static void add_mapping(struct accountant *accountant, const struct ch_segment *segment,
                        struct ch_range range, enum ch_use use)
{
	const struct ch_module *module = ch_process_module(accountant->process, range.start);
	const char *path = segment->path ? segment->path : module ? module->path : NULL;
	struct ch_mapping mapping = {use, ch_names_add_safe(&accountant->names, path), range.start,
	                             ch_extent_of(accountant->used, segment, range)};
	ch_extent_add(&accountant->account->uses[use], mapping.extent);
	union ch_value *known = ch_map_at(&accountant->by_name, ch_key_pair(use, mapping.path));
	if (known->number) {
		struct ch_mapping *last = &accountant->mappings.items[known->number - 1];
		if (mapping.path ||
		    (segment->is_continuation && last->start + last->extent.bytes == range.start)) {
			ch_extent_add(&last->extent, mapping.extent);
			return;
		}
	}
	CH_PUSH(&accountant->mappings, mapping);
	known->number = accountant->mappings.count;
}

static void add_managed(struct accountant *accountant, const struct ch_segment *segment,
                        struct ch_range range)
{
	struct ch_extent extent = ch_extent_of(accountant->used, segment, range);
	ch_extent_add(&accountant->of_allocators, extent);
	range.start += extent.held;
	if (range.start < range.end) {
		accountant->live_lost += ch_blocks_bytes_in(&accountant->heap->live, range);
		accountant->free_lost += ch_blocks_bytes_in(&accountant->heap->free, range);
	}
}

static void add_unmanaged(struct accountant *accountant, const struct ch_segment *segment,
                          struct ch_range rest)
{
	struct ch_account *account = accountant->account;
	while (rest.start < rest.end) {
		const struct ch_listed_stack *next = ch_stack_list_after(&accountant->stacks, rest.start);
		bool is_stack = next && next->range.start <= rest.start;
		uint64_t edge = !next ? rest.end : is_stack ? next->range.end : next->range.start;
		struct ch_range piece = {rest.start, CH_MIN(edge, rest.end)};
		struct ch_extent extent = ch_extent_of(accountant->used, segment, piece);
		rest.start = piece.end;
		if (is_stack) {
			ch_regions_add_stack(&accountant->regions, next, extent);
			ch_extent_add(&account->uses[CH_USE_STACKS], extent);
			continue;
		}
		enum ch_region_kind kind = ch_regions_add(&accountant->regions, segment, piece);
		if (kind == CH_REGION_SHARED)
			ch_extent_add(&account->shared, extent);
		add_mapping(accountant, segment, piece,
		            kind == CH_REGION_ANONYMOUS ? CH_USE_OTHER : CH_USE_FILES);
	}
}

static void add_segment(struct accountant *accountant, const struct ch_segment *segment)
{
	bool is_unusable = is_reserved(accountant, segment), is_managed;
	for (struct ch_range rest = {segment->start, segment->end}; rest.start < rest.end;) {
		struct ch_range piece = next_piece(&accountant->managed, &rest, &is_managed);
		// The program may take away the access to a block, and it is still a block.
		if (is_managed && (!is_unusable || ch_blocks_bytes_in(&accountant->heap->live, piece) ||
		                   ch_blocks_bytes_in(&accountant->heap->free, piece)))
			add_managed(accountant, segment, piece);
		else if (is_unusable)
			ch_extent_add(&accountant->account->uses[CH_USE_RESERVED],
			              ch_extent_of(accountant->used, segment, piece));
		else
			add_unmanaged(accountant, segment, piece);
	}
}

// How many of the `bytes` that are taken from `all` have some property, if `lacking` of them should
// lack it and `having` of all have it.
static uint64_t share_of(uint64_t all, uint64_t having, uint64_t bytes, uint64_t lacking)
{
	return CH_MIN(bytes - CH_MIN(CH_MIN(lacking, bytes), all - having), having);
}

// Takes up to `bytes` from `rest`. As far as `rest` allows it, the dump lacks `lost` of them, and
// `idle` lie in no used page.
static struct ch_extent take(struct ch_extent *rest, uint64_t bytes, uint64_t lost, uint64_t idle)
{
	bytes = CH_MIN(bytes, rest->bytes);
	struct ch_extent part = {bytes, share_of(rest->bytes, rest->held, bytes, lost),
	                         share_of(rest->bytes, rest->used, bytes, idle)};
	rest->bytes -= part.bytes;
	rest->held -= part.held;
	rest->used -= part.used;
	return part;
}

// The table of free blocks does not tell the cached ones. In a run, they are the last to be idle.
static uint64_t idle_cached_bytes(const struct accountant *accountant,
                                  const struct ch_allocator *allocator)
{
	uint64_t bytes = 0;
	CH_FOR_EACH (run, &allocator->runs) {
		if (!run->cached.bytes)
			continue;
		uint64_t idle = ch_idle_block_bytes(accountant->used, &accountant->heap->free, run->extent);
		bytes += CH_MIN(idle - CH_MIN(idle, run->free.bytes), run->cached.bytes);
	}
	return bytes;
}

static void divide_managed(struct accountant *accountant)
{
	const struct ch_heap *heap = accountant->heap;
	struct ch_range all = {0, UINT64_MAX};
	uint64_t live_idle = ch_idle_block_bytes(accountant->used, &heap->live, all);
	uint64_t free_idle = ch_idle_block_bytes(accountant->used, &heap->free, all), cached_idle = 0;
	uint64_t live = 0, cached = 0, uncached = 0, overhead = 0;
	CH_FOR_EACH (allocator, &heap->allocators) {
		cached_idle += idle_cached_bytes(accountant, allocator);
		live += allocator->live.bytes;
		cached += allocator->cached.bytes;
		uncached += allocator->free.bytes;
		overhead += allocator->overhead;
	}
	struct ch_extent *uses = accountant->account->uses, rest = accountant->of_allocators;
	uses[CH_USE_LIVE] = take(&rest, live, accountant->live_lost, live_idle);
	// A cached block is found through its own link, so the dump has it.
	uses[CH_USE_CACHED] = take(&rest, cached, 0, cached_idle);
	uses[CH_USE_FREE] =
	    take(&rest, uncached, accountant->free_lost, free_idle - CH_MIN(cached_idle, free_idle));
	uses[CH_USE_OVERHEAD] = take(&rest, heap->partial ? overhead : rest.bytes, 0, 0);
	uses[CH_USE_UNWALKED] = rest;
}

static int by_bytes(const void *left, const void *right)
{
	const struct ch_mapping *a = left, *b = right;
	int order = CH_COMPARE(b->extent.bytes, a->extent.bytes);
	return order ? order : CH_COMPARE(a->start, b->start);
}

static void keep_largest(struct accountant *accountant, struct ch_names *names)
{
	size_t kept[CH_USE_COUNT] = {0};
	CH_SORT(&accountant->mappings, by_bytes);
	CH_FOR_EACH (mapping, &accountant->mappings) {
		if (kept[mapping->use]++ >= MOST_MAPPINGS)
			continue;
		mapping->path = ch_names_add(names, ch_names_text(&accountant->names, mapping->path));
		CH_PUSH(&accountant->account->mappings, *mapping);
	}
}

void ch_account_memory(const struct ch_process *process, const struct ch_heap *heap,
                       const struct ch_pools *pools, struct ch_symbols *symbols,
                       const ch_held_ranges *held_ranges, const struct ch_used_pages *used,
                       struct ch_snapshot *snapshot)
{
	uint64_t mapped = 0;
	CH_FOR_EACH (segment, &process->memory.segments)
		mapped += segment->end - segment->start;
	// Only a damaged dump claims so much.
	if (process->lacks_mappings || mapped > CH_MAX_SUM)
		return;

	struct accountant accountant = {
	    .process = process,
	    .heap = heap,
	    .used = used,
	    .regions = {.process = process, .used = used, .held_ranges = held_ranges},
	    .account = &snapshot->account};
	CH_FOR_EACH (segment, &process->memory.segments)
		accountant.records_no_access |= !segment->access;
	find_managed(&accountant);
	ch_stack_list_find(process, symbols, &accountant.managed, pools, &accountant.stacks);
	CH_FOR_EACH (segment, &process->memory.segments)
		add_segment(&accountant, segment);
	divide_managed(&accountant);
	keep_largest(&accountant, &snapshot->names);
	ch_regions_finish(&accountant.regions, snapshot);
	snapshot->account.is_known = true;
	snapshot->account.used_basis = used->basis;
	snapshot->account.stack_in_use = CH_MIN(accountant.stacks.in_use, mapped);

	CH_ARRAY_RELEASE(&accountant.managed);
	CH_ARRAY_RELEASE(&accountant.stacks.stacks);
	CH_ARRAY_RELEASE(&accountant.mappings);
	ch_map_release(&accountant.by_name);
	ch_names_release(&accountant.names);
}
