// Marks the blocks that the tcaches hold. Each size class has a bin, which is a stack of pointers
// that grows downwards. Nothing is stored in the blocks themselves.
//
// A flush gives blocks back to their slabs first, and takes them off the stack afterwards. In
// between, another thread may already have been handed one. A bin that is caught in a flush
// therefore counts for nothing, and such bins are settled before any other is blamed for a repeat.
#include "heapwalk/jemalloc/state.h"

enum {
	MOST_STACK = 1 << 16,
	MOST_IN_TRANSIT = 1 << 22,
	WITNESSES = 6,
};

struct bin {
	uint64_t address;
	unsigned class;
	struct ch_range slots; // in use
	struct ch_range room;  // all of its stack
	bool is_parents, is_flushing;
};

typedef CH_ARRAY(struct bin) bin_list;

enum verdict {
	CACHED,
	UNKNOWN, // its extent is left out
	REPEATED,
	ALREADY_FREE,
	STRAY,
};

// Where the next bin's stack starts, and where the last one's must end.
struct stacks {
	uint64_t next, end;
};

enum bin_state {
	BIN_SOUND,
	BIN_ABSENT,
	BIN_BROKEN
};

// A bin has a pointer to its newest entry, and only the low 16 bits of the bounds of its stack.
static enum bin_state read_bin(const struct ch_je *je, const uint8_t *bytes, struct stacks *stacks,
                               struct bin *bin)
{
	uint64_t head = ch_load(bytes, 8);
	uint16_t full = ch_load(bytes + 18, 2), empty = ch_load(bytes + 20, 2);
	if (full == empty && (uint16_t)head == empty)
		return head || bin->class >= je->small_classes ? BIN_ABSENT : BIN_BROKEN;
	uint64_t start = stacks->next + (uint16_t)(full - stacks->next);
	uint64_t end = start + (uint16_t)(empty - full);
	// Taking from an empty bin may step past its end for a moment.
	if (head % 8 || end % 8 || end > stacks->end || head < start || head > end + 8)
		return BIN_BROKEN;
	stacks->next = end;
	bin->room = (struct ch_range){start, end};
	bin->slots = (struct ch_range){CH_MIN(head, end), end};
	return BIN_SOUND;
}

// Before 5.3 it has a count, which may be -1 for a moment, and a pointer to the end of its stack.
static enum bin_state read_old_bin(const struct ch_je *je, const uint8_t *bytes,
                                   struct stacks *stacks, struct bin *bin)
{
	int32_t count = (int32_t)ch_load(bytes + 4, 4);
	uint64_t end = ch_load(bytes + 16, 8), start = stacks->next;
	if (bin->class >= je->small_classes && !end)
		return BIN_ABSENT;
	if (end <= start || end > stacks->end)
		return BIN_BROKEN;
	stacks->next = end;
	if (count < -1 || (int64_t)count * 8 > (int64_t)CH_MIN(end - start, MOST_STACK))
		return BIN_BROKEN;
	bin->room = (struct ch_range){end - CH_MIN(end - start, MOST_STACK), end};
	bin->slots = (struct ch_range){end - (uint64_t)8 * CH_MAX(count, 0), end};
	return BIN_SOUND;
}

static struct stacks claim_stacks(struct ch_je *je, const struct ch_je_cache *cache)
{
	const struct ch_je_base *base = ch_je_base_at(je, cache->stacks);
	struct ch_je_block block;
	if (base)
		return (struct stacks){cache->stacks, base->used_end};
	if (!ch_je_mark_internal(je, cache->stacks) || !ch_je_block_around(je, cache->stacks, &block))
		return (struct stacks){0};
	struct ch_range range = ch_je_block_range(je, block);
	return (struct stacks){range.start, range.end};
}

// From 5.3, a marker follows the last stack; 5.3.1 changed it.
static bool is_last_stack(const struct ch_je *je, uint64_t end)
{
	uint64_t word = ch_je_word(je, end);
	return je->format.is_5_3 && (word == 0xa7a7a7a7a7a7a7a7 || word == 0x7a7a7a7a7a7a7a7b);
}

static void read_bins(struct ch_je *je, const struct ch_je_cache *cache, bin_list *bins)
{
	struct stacks stacks = claim_stacks(je, cache);
	if (is_last_stack(je, stacks.next + 8))
		return; // every bin is switched off
	bool is_reported = false;
	for (unsigned class = 0; class < je->format.class_count; class ++) {
		bool is_small = class < je->small_classes;
		struct bin bin = {.class = class, .is_parents = cache->is_parents};
		bin.address =
		    is_small ? cache->small_bins + (uint64_t) class * CH_JE_BIN_BYTES
		             : cache->large_bins + (uint64_t)(class - je->small_classes) * CH_JE_BIN_BYTES;
		uint8_t bytes[CH_JE_BIN_BYTES];
		enum bin_state state = BIN_BROKEN;
		if (ch_memory_read(je->memory, bin.address, sizeof(bytes), bytes))
			state = (je->format.is_5_3 ? read_bin : read_old_bin)(je, bytes, &stacks, &bin);
		if (state == BIN_SOUND)
			CH_PUSH(bins, bin);
		if (state == BIN_BROKEN) {
			je->is_class_lost[class] = true;
			if (!is_reported)
				ch_walk_report_structure(je->walk, bin.address,
				                         "a thread cache's bin for %" PRIu64
				                         "-byte blocks is broken; blocks of that size are left out",
				                         je->class_size[class]);
			is_reported = true;
		}
		// The number of large bins is not stored, and other variables follow them.
		if (state == BIN_SOUND ? is_last_stack(je, stacks.next)
		                       : !is_small && !(state == BIN_ABSENT && cache->knows_limits))
			break;
	}
}

static enum verdict judge(const struct ch_je *je, const struct bin *bin, uint64_t pointer,
                          struct ch_je_block *block)
{
	if (!ch_je_block_around(je, pointer, block)) {
		if (ch_ranges_contain(&je->doubtful, pointer))
			return UNKNOWN;
		return STRAY;
	}
	const struct ch_je_marks *marks = ch_je_marks_of(je, *block);
	if (block->extent->class != bin->class || ch_je_block_range(je, *block).start != pointer ||
	    marks->internal & ch_je_bit(*block))
		return STRAY;
	if (ch_je_is_free(*block))
		return ALREADY_FREE;
	return marks->cached & ch_je_bit(*block) ? REPEATED : CACHED;
}

static void report(struct ch_je *je, const struct bin *bin, uint64_t slot, enum verdict verdict,
                   struct ch_je_block block)
{
	uint64_t pointer = ch_je_word(je, slot);
	if (verdict == STRAY) {
		ch_walk_report_structure(
		    je->walk, slot,
		    "a thread cache holds %#" PRIx64 ", which is no %" PRIu64
		    "-byte block in use: it was freed twice, freed with the wrong size or never "
		    "allocated, or the cache is overwritten",
		    pointer, je->class_size[bin->class]);
		return;
	}
	ch_walk_report(je->walk,
	               (struct ch_finding){.kind = CH_DAMAGE_DOUBLE_FREE,
	                                   .address = pointer,
	                                   .block = ch_je_block_range(je, block),
	                                   .is_free = true},
	               "a block was freed twice: %s",
	               verdict == REPEATED ? "the thread caches hold it twice"
	                                   : "a thread cache holds it, and it is free in its slab too");
}

// Returns the number of entries that it could not mark.
static size_t mark_bin(struct ch_je *je, const struct bin *bin, bool reports)
{
	size_t wrong = 0;
	for (uint64_t slot = bin->slots.start; slot < bin->slots.end; slot += 8) {
		struct ch_je_block block = {0};
		enum verdict verdict = judge(je, bin, ch_je_word(je, slot), &block);
		if (verdict == CACHED)
			ch_je_marks_of(je, block)->cached |= ch_je_bit(block);
		else if (verdict != UNKNOWN && wrong++ == 0 && reports)
			report(je, bin, slot, verdict, block);
	}
	return wrong;
}

static void unmark_bins(struct ch_je *je)
{
	CH_FOR_EACH (extent, &je->extents)
		for (unsigned i = 0; i * 64 < extent->blocks; i++)
			je->marks[extent->first_word + i].cached = 0;
}

static bool is_held(const struct ch_je *je, const struct bin *bin)
{
	return bin->is_parents || ch_calls_may_hold(&je->calls, bin->address, CH_JE_BIN_BYTES) ||
	       ch_calls_may_hold(&je->calls, bin->slots.start, bin->slots.end - bin->slots.start + 1);
}

// A flush first lists, on its thread's stack, the extents of the entries that it gives back, which
// are the oldest. Once those have all been handed out again, nothing else shows it.
static bool seems_flushing(const struct ch_je *je, const struct bin *bin)
{
	uint64_t records[WITNESSES];
	if (bin->slots.end - bin->slots.start < sizeof(records))
		return false;
	for (size_t i = 0; i < WITNESSES; i++) {
		const struct ch_je_extent *extent =
		    ch_je_extent_at(je, ch_je_word(je, bin->slots.end - sizeof(records) + 8 * i));
		if (!extent)
			return false;
		records[i] = extent->record;
	}
	CH_FOR_EACH (frames, &je->frames) {
		const uint8_t *bytes =
		    ch_memory_bytes(je->memory, frames->start, frames->end - frames->start);
		if (bytes && memmem(bytes, frames->end - frames->start, records, sizeof(records)))
			return true;
	}
	return false;
}

// Freeing makes room on the stack before it stores the pointer.
static void drop_unwritten_slot(struct ch_je *je, struct bin *bin)
{
	if (bin->slots.start == bin->slots.end)
		return;
	if (ch_ranges_contain(&je->in_registers, bin->slots.start) ||
	    (!je->format.is_5_3 && ch_ranges_contain(&je->in_registers, bin->slots.end))) {
		CH_PUSH(&je->walk->allocator.in_transit, ch_je_word(je, bin->slots.start));
		bin->slots.start += 8;
		je->calls.is_seen = true;
	}
}

// A fill takes blocks from their slabs and stores them, and only then counts them as the bin's.
static void note_transit(struct ch_je *je, const struct bin *bin)
{
	bool may_be_filling =
	    bin->slots.start == bin->slots.end &&
	    (ch_ranges_overlap(&je->calls.held, bin->address, bin->address + CH_JE_BIN_BYTES) ||
	     ch_ranges_overlap(&je->calls.held, bin->room.start, bin->room.end));
	struct ch_range slots = bin->is_flushing ? bin->slots : bin->room;
	__auto_type in_transit = &je->walk->allocator.in_transit;
	for (uint64_t slot = slots.start; (bin->is_flushing || may_be_filling) && slot < slots.end &&
	                                  in_transit->count < MOST_IN_TRANSIT;
	     slot += 8)
		CH_PUSH(in_transit, ch_je_word(je, slot));
}

void ch_je_mark_cached(struct ch_je *je)
{
	bin_list bins = {0};
	CH_FOR_EACH (cache, &je->caches)
		read_bins(je, cache, &bins);
	CH_FOR_EACH (bin, &bins) {
		drop_unwritten_slot(je, bin);
		if (!is_held(je, bin))
			mark_bin(je, bin, true);
	}
	bool is_any_flushing = false;
	CH_FOR_EACH (bin, &bins) {
		bin->is_flushing =
		    is_held(je, bin) && (seems_flushing(je, bin) || mark_bin(je, bin, false));
		is_any_flushing |= bin->is_flushing;
		note_transit(je, bin);
	}
	if (is_any_flushing) {
		je->calls.is_seen = true;
		unmark_bins(je);
		CH_FOR_EACH (bin, &bins)
			if (!bin->is_flushing)
				mark_bin(je, bin, false);
	}
	CH_ARRAY_RELEASE(&bins);
}
