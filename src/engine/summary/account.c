// Mappings are cut up by address, so the parts cannot but add up. What an allocator manages is set
// aside first, then what is reserved, the files and the stacks; the rest is "other". The
// allocators' share is divided by the tallies of their blocks, and what no block takes is overhead.
#include "src/engine/summary/account.h"

#include "src/engine/roots/stacks.h"

#include <elf.h>

enum {
	MOST_MAPPINGS = 16, // of each use
	MOST_VVAR_BYTES = 64 << 10,
};

struct accountant {
	const struct ch_process *process;
	const struct ch_heap *heap;
	const ch_held_ranges *held_ranges;
	struct ch_memory whole; // the bounds of mappings, where the dump has them in pieces
	bool records_no_access; // the writer marks the mappings that cannot be accessed
	ch_ranges managed, stacks;
	struct ch_account *account;
	struct ch_extent of_allocators;
	uint64_t live_lost, free_lost; // bytes of blocks that the dump lacks
	struct ch_names names;         // of all mappings; the snapshot gets only the largest
	CH_ARRAY(struct ch_mapping) mappings;
	struct ch_map by_name; // 1 + an index in `mappings`
};

static void add_extent(struct ch_extent *sum, struct ch_extent more)
{
	sum->bytes += more.bytes;
	sum->held += more.held;
}

static struct ch_extent extent_of(const struct ch_segment *segment, struct ch_range range)
{
	uint64_t held_end = CH_MIN(segment->start + segment->present, range.end);
	return (struct ch_extent){range.end - range.start, held_end - CH_MIN(held_end, range.start), 0};
}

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

static uint64_t block_bytes_in(const struct ch_blocks *blocks, struct ch_range range)
{
	uint64_t bytes = 0;
	for (size_t i = ch_blocks_after(blocks, range.start);
	     i < blocks->count && blocks->address[i] < range.end; i++)
		bytes += CH_MIN(blocks->address[i] + ch_blocks_size(blocks, i), range.end) -
		         CH_MAX(blocks->address[i], range.start);
	return bytes;
}

static void survey_mappings(struct accountant *accountant)
{
	__auto_type whole = &accountant->whole.segments;
	CH_FOR_EACH (segment, &accountant->process->memory.segments) {
		accountant->records_no_access |= !segment->access;
		if (segment->is_continuation && whole->count)
			whole->items[whole->count - 1].end = segment->end;
		else
			CH_PUSH(whole, (struct ch_segment){.start = segment->start, .end = segment->end});
	}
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

static void add_stack_around(struct accountant *accountant, uint64_t address)
{
	const struct ch_process *process = accountant->process;
	const struct ch_segment *segment = ch_memory_segment(&accountant->whole, address);
	if (segment && !ch_process_module(process, address) &&
	    !ch_ranges_contain(&accountant->managed, address))
		ch_ranges_add(&accountant->stacks, segment->start, segment->end);
}

static void find_stacks(struct accountant *accountant, struct ch_symbols *symbols)
{
	const struct ch_process *process = accountant->process;
	ch_ranges candidates = {0};
	CH_FOR_EACH (segment, &process->memory.segments) {
		struct ch_range rest = {segment->start, segment->end}, gap;
		while (!segment->path && segment->access & CH_WRITE &&
		       ch_ranges_next_gap(&accountant->managed, &rest, &gap))
			CH_PUSH(&candidates, gap);
	}
	ch_ranges_normalize(&candidates);
	CH_AUTO_FREE struct ch_stack *stacks = ch_alloc(process->threads.count, sizeof(*stacks));
	ch_stacks_find(process, symbols, &candidates, stacks, &accountant->stacks);
	CH_ARRAY_RELEASE(&candidates);
	// The stack of an ended thread is found without the descriptor that fills its last page.
	CH_FOR_EACH (dead, &accountant->stacks)
		dead->end += -dead->end % CH_MAX(process->page_size, 1);

	bool is_use_known = true;
	for (size_t i = 0; i < process->threads.count; i++) {
		const struct ch_thread *thread = &process->threads.items[i];
		struct ch_range used = stacks[i].used;
		ch_ranges_add(&accountant->stacks, used.start, CH_MAX(used.end, stacks[i].thread_data.end));
		accountant->account->stack_in_use += used.end - CH_MIN(used.start, used.end);
		is_use_known &= used.start < used.end;
		if (!stacks[i].thread_data.end && thread->has_registers)
			add_stack_around(accountant, thread->registers[process->cpu->stack_pointer]);
	}
	if (!is_use_known)
		accountant->account->stack_in_use = 0;
	add_stack_around(accountant, ch_process_auxv(process, AT_RANDOM));
	ch_ranges_normalize(&accountant->stacks);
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

// A qemu-user core names no files, but what a module cannot write comes from its file.
static bool is_file(const struct ch_process *process, const struct ch_segment *segment)
{
	return segment->path ||
	       (!(segment->access & CH_WRITE) && ch_process_module(process, segment->start) &&
	        segment->start != ch_process_auxv(process, AT_SYSINFO_EHDR));
}

// The mappings of one file count as one, and so do those of one module's zero-filled data.
static void add_mapping(struct accountant *accountant, const struct ch_segment *segment,
                        struct ch_range range, enum ch_use use)
{
	const struct ch_module *module = ch_process_module(accountant->process, range.start);
	const char *path = segment->path ? segment->path : module ? module->path : NULL;
	struct ch_mapping mapping = {use, ch_names_add_safe(&accountant->names, path), range.start,
	                             extent_of(segment, range)};
	add_extent(&accountant->account->uses[use], mapping.extent);
	union ch_value *known = ch_map_at(&accountant->by_name, ch_key_pair(use, mapping.path));
	if (known->number) {
		struct ch_mapping *last = &accountant->mappings.items[known->number - 1];
		if (mapping.path ||
		    (segment->is_continuation && last->start + last->extent.bytes == range.start)) {
			add_extent(&last->extent, mapping.extent);
			return;
		}
	}
	CH_PUSH(&accountant->mappings, mapping);
	known->number = accountant->mappings.count;
}

static void add_managed(struct accountant *accountant, const struct ch_segment *segment,
                        struct ch_range range)
{
	struct ch_extent extent = extent_of(segment, range);
	add_extent(&accountant->of_allocators, extent);
	range.start += extent.held;
	if (range.start < range.end) {
		accountant->live_lost += block_bytes_in(&accountant->heap->live, range);
		accountant->free_lost += block_bytes_in(&accountant->heap->free, range);
	}
}

static void add_unmanaged(struct accountant *accountant, const struct ch_segment *segment,
                          struct ch_range rest)
{
	enum ch_use use = is_file(accountant->process, segment) ? CH_USE_FILES : CH_USE_OTHER;
	for (bool is_stack; rest.start < rest.end;) {
		struct ch_range piece = next_piece(&accountant->stacks, &rest, &is_stack);
		if (is_stack)
			add_extent(&accountant->account->uses[CH_USE_STACKS], extent_of(segment, piece));
		else
			add_mapping(accountant, segment, piece, use);
	}
}

static void add_segment(struct accountant *accountant, const struct ch_segment *segment)
{
	bool is_unusable = is_reserved(accountant, segment), is_managed;
	for (struct ch_range rest = {segment->start, segment->end}; rest.start < rest.end;) {
		struct ch_range piece = next_piece(&accountant->managed, &rest, &is_managed);
		// The program may take away the access to a block, and it is still a block.
		if (is_managed && (!is_unusable || block_bytes_in(&accountant->heap->live, piece) ||
		                   block_bytes_in(&accountant->heap->free, piece)))
			add_managed(accountant, segment, piece);
		else if (is_unusable)
			add_extent(&accountant->account->uses[CH_USE_RESERVED], extent_of(segment, piece));
		else
			add_unmanaged(accountant, segment, piece);
	}
}

// Takes up to `bytes` from `rest`. The dump lacks `lost` of them, as far as `rest` allows that.
static struct ch_extent take(struct ch_extent *rest, uint64_t bytes, uint64_t lost)
{
	bytes = CH_MIN(bytes, rest->bytes);
	lost = CH_MIN(CH_MIN(lost, bytes), rest->bytes - rest->held);
	struct ch_extent part = {bytes, CH_MIN(bytes - lost, rest->held), 0};
	rest->bytes -= part.bytes;
	rest->held -= part.held;
	return part;
}

static void divide_managed(struct accountant *accountant)
{
	uint64_t live = 0, cached = 0, uncached = 0, overhead = 0;
	CH_FOR_EACH (allocator, &accountant->heap->allocators) {
		live += allocator->live.bytes;
		cached += allocator->cached.bytes;
		uncached += allocator->free.bytes;
		overhead += allocator->overhead;
	}
	struct ch_extent *uses = accountant->account->uses, rest = accountant->of_allocators;
	uses[CH_USE_LIVE] = take(&rest, live, accountant->live_lost);
	// A cached block is found through its own link, so the dump has it.
	uses[CH_USE_CACHED] = take(&rest, cached, 0);
	uses[CH_USE_FREE] = take(&rest, uncached, accountant->free_lost);
	uses[CH_USE_OVERHEAD] = take(&rest, accountant->heap->partial ? overhead : rest.bytes, 0);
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
                       struct ch_symbols *symbols, const ch_held_ranges *held_ranges,
                       struct ch_snapshot *snapshot)
{
	uint64_t mapped = 0;
	CH_FOR_EACH (segment, &process->memory.segments)
		mapped += segment->end - segment->start;
	// Only a damaged dump claims so much.
	if (process->lacks_mappings || mapped > CH_MAX_SUM)
		return;

	struct accountant accountant = {.process = process,
	                                .heap = heap,
	                                .held_ranges = held_ranges,
	                                .account = &snapshot->account};
	survey_mappings(&accountant);
	find_managed(&accountant);
	find_stacks(&accountant, symbols);
	CH_FOR_EACH (segment, &process->memory.segments)
		add_segment(&accountant, segment);
	divide_managed(&accountant);
	keep_largest(&accountant, &snapshot->names);
	snapshot->account.is_known = true;
	snapshot->account.stack_in_use = CH_MIN(snapshot->account.stack_in_use, mapped);

	ch_memory_release(&accountant.whole);
	CH_ARRAY_RELEASE(&accountant.managed);
	CH_ARRAY_RELEASE(&accountant.stacks);
	CH_ARRAY_RELEASE(&accountant.mappings);
	ch_map_release(&accountant.by_name);
	ch_names_release(&accountant.names);
}
