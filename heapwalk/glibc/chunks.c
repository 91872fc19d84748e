// A chunk's size leads to the next, whose PREV_INUSE bit tells whether this one is on a bin. A run
// ends at the top chunk, or at fenceposts: headers too small to be chunks.
//
// Past a bad header, the walk resumes where a long sound chain starts. Merging leaves old headers
// inside chunks, and such a header leads straight to a real one, so the first of a resumed chain is
// not believed. What lies between the damage and that place is listed as doubtful.
#include "heapwalk/glibc/chunks.h"

#include "heapwalk/glibc/damage.h"

enum {
	CONVINCING_CHAIN = 32,
	PREFETCH_DISTANCE = 1024,
	MOST_RESERVED_BLOCKS = 4 << 20,
	SHORT_CHAIN = 2, // enough between two faults that lie close together
	MOST_POINTER_SEARCHES = 2,
	MOST_BIN_SEARCHES = 64
};

enum kind {
	CHUNK,
	TOP,
	FENCE,
	BAD,
	ABSENT
};

struct chunk {
	enum kind kind;
	unsigned flags;
	uint64_t address, size;
};

// How many of the range's bytes the dump holds, holes aside.
static uint64_t bytes_held(const struct ch_glibc *glibc, struct ch_range range)
{
	uint64_t held = 0;
	for (struct ch_run run; ch_memory_next_run(glibc->memory, &range, &run);)
		held += run.size;
	return held;
}

struct ch_glibc_reader ch_glibc_reader_over(const struct ch_glibc *glibc,
                                            const struct ch_glibc_arena *arena,
                                            struct ch_range range)
{
	uint64_t budget = bytes_held(glibc, range) / glibc->layout.word + 1024;
	return (struct ch_glibc_reader){
	    .glibc = glibc, .arena = arena, .end = range.end, .budget = budget};
}

static bool move_window(struct ch_glibc_reader *reader, uint64_t address)
{
	const struct ch_segment *segment = ch_memory_segment(reader->glibc->memory, address);
	unsigned word = reader->glibc->layout.word;
	if (!segment || segment->present < word || address - segment->start > segment->present - word)
		return false;
	// Its size counts the places where a whole word starts.
	reader->window = (struct ch_run){segment->start, segment->present - word + 1, segment->bytes};
	return true;
}

static inline bool read_word(struct ch_glibc_reader *reader, uint64_t address, uint64_t *word)
{
	if (address - reader->window.address >= reader->window.size && !move_window(reader, address))
		return false;
	const uint8_t *bytes = reader->window.bytes + (address - reader->window.address);
	__builtin_prefetch(bytes + PREFETCH_DISTANCE);
	*word = ch_load(bytes, reader->glibc->layout.word);
	return true;
}

// If the main arena's fenceposts start at the chunk, the end of their page; else 0. A remnant of
// the old top as small as they are may come before the two.
static uint64_t main_fence_end(const struct ch_glibc_reader *reader, uint64_t chunk)
{
	const struct ch_glibc_layout *layout = &reader->glibc->layout;
	uint64_t end = ch_glibc_round_up(chunk + 1, layout->page), room = end - chunk;
	if (end > reader->end || room < 2 * layout->header ||
	    room >= 2 * layout->header + layout->min_chunk)
		return 0;
	uint64_t second = ch_glibc_word(reader->glibc, chunk + layout->header + layout->word);
	return second == (layout->header | CH_GLIBC_PREV_INUSE) ? end : 0;
}

// A full heap ends with a header of size 0, after a remnant that lacks the arena's flag.
static bool is_heap_fence(const struct ch_glibc_reader *reader, struct chunk chunk)
{
	const struct ch_glibc_layout *layout = &reader->glibc->layout;
	uint64_t last = chunk.address + chunk.size;
	return chunk.size >= layout->header && chunk.size <= layout->min_chunk + layout->header &&
	       !(chunk.flags & ~CH_GLIBC_PREV_INUSE) &&
	       reader->end - last - layout->header < layout->alignment &&
	       ch_glibc_word(reader->glibc, last + layout->word) == CH_GLIBC_PREV_INUSE;
}

// Tells apart whatever is not plainly an ordinary chunk.
static struct chunk classify(const struct ch_glibc_reader *reader, struct chunk chunk,
                             bool is_sound)
{
	const struct ch_glibc_layout *layout = &reader->glibc->layout;
	const struct ch_glibc_arena *arena = reader->arena;
	uint64_t room = reader->end - chunk.address, fence_end;
	bool is_top = chunk.address == arena->top;
	bool can_be_top = chunk.flags == CH_GLIBC_PREV_INUSE && chunk.size >= layout->min_chunk &&
	                  chunk.size <= room && (chunk.address + chunk.size) % layout->page == 0;
	if (is_top || (!arena->top && chunk.size == room)) {
		chunk.kind = can_be_top ? TOP : BAD;
	} else if (!arena->is_main && is_heap_fence(reader, chunk)) {
		chunk.kind = FENCE;
		chunk.size = room;
	} else if (arena->is_main && chunk.size == layout->header &&
	           (fence_end = main_fence_end(reader, chunk.address))) {
		chunk.kind = FENCE;
		chunk.size = fence_end - chunk.address;
	} else {
		chunk.kind = is_sound && chunk.size + layout->header <= room ? CHUNK : BAD;
	}
	return chunk;
}

// The address lies before the reader's end.
__attribute__((always_inline)) static inline struct chunk read_chunk(struct ch_glibc_reader *reader,
                                                                     uint64_t address)
{
	const struct ch_glibc_layout *layout = &reader->glibc->layout;
	uint64_t field;
	if (!read_word(reader, address + layout->word, &field))
		return (struct chunk){.kind = ABSENT, .address = address};
	struct chunk chunk = {CHUNK, field & CH_GLIBC_FLAGS, address,
	                      field & ~(uint64_t)CH_GLIBC_FLAGS};
	uint64_t wrong_bits = ((layout->alignment - 1) & ~CH_GLIBC_FLAGS) | CH_GLIBC_IS_MMAPPED |
	                      (reader->arena->is_main ? CH_GLIBC_NON_MAIN_ARENA : 0);
	uint64_t room = reader->end - address;
	bool is_sound = !(field & wrong_bits) && chunk.size >= layout->min_chunk &&
	                chunk.size <= room && reader->arena->top - address >= chunk.size;
	if (__builtin_expect(is_sound && room - chunk.size > 2 * layout->min_chunk, 1))
		return chunk;
	return classify(reader, chunk, is_sound);
}

enum links {
	UNLINKED,
	CUT_OFF,      // the dump lacks the chunk's own links
	LINKS_ABSENT, // it lacks what they lead to
	LINKED
};

// Whether both of its neighbours on a bin point back at the chunk.
static enum links check_links(const struct ch_glibc *glibc, uint64_t chunk)
{
	unsigned word = glibc->layout.word;
	enum links result = LINKED;
	for (unsigned side = 0; side < 2; side++) {
		uint64_t neighbour, back;
		if (!ch_memory_word(glibc->memory, chunk + (2 + side) * word, &neighbour))
			return CUT_OFF;
		if (ch_memory_word(glibc->memory, neighbour + (3 - side) * word, &back)) {
			if (back != chunk)
				return UNLINKED;
		} else if (neighbour % word == 0 && ch_memory_segment(glibc->memory, neighbour)) {
			result = LINKS_ABSENT;
		} else {
			return UNLINKED;
		}
	}
	return result;
}

static bool has_footer(struct ch_glibc_reader *reader, struct chunk chunk)
{
	uint64_t footer;
	return read_word(reader, chunk.address + chunk.size, &footer) && footer == chunk.size;
}

// Only free chunks of a thread arena go without its flag.
static bool can_be_allocated(const struct ch_glibc_reader *reader, struct chunk chunk)
{
	return reader->arena->is_main || chunk.flags & CH_GLIBC_NON_MAIN_ARENA;
}

struct ch_glibc_chain ch_glibc_survey(struct ch_glibc_reader *reader, uint64_t address,
                                      uint64_t most)
{
	struct ch_glibc_chain chain = {.end = address};
	if (address >= reader->end)
		return chain;
	struct chunk chunk = read_chunk(reader, address);
	for (; chunk.kind == CHUNK && chain.chunks < most && reader->budget; reader->budget--) {
		struct chunk next = read_chunk(reader, chunk.address + chunk.size);
		if (next.kind == BAD)
			break;
		if (next.kind != ABSENT && !(next.flags & CH_GLIBC_PREV_INUSE)) {
			enum links links = check_links(reader->glibc, chunk.address);
			if (links == UNLINKED || !has_footer(reader, chunk))
				break;
			chain.anchored |= links == LINKED;
		} else if (!can_be_allocated(reader, chunk)) {
			break;
		}
		chain.chunks++;
		chunk = next;
	}
	chain.closed = chunk.kind == TOP || chunk.kind == FENCE;
	chain.anchored |= chunk.kind == TOP && chunk.address == reader->arena->top;
	chain.end = chunk.address + (chain.closed ? chunk.size : 0);
	return chain;
}

// `whole` asks for a chain that runs to its close.
static uint64_t search(struct ch_glibc_reader *reader, uint64_t address, bool whole)
{
	const struct ch_glibc_layout *layout = &reader->glibc->layout;
	struct ch_glibc_scan scan = {.rest = {address + layout->word, reader->end},
	                             .stride = layout->alignment,
	                             .phase = layout->alignment - layout->word};
	while (reader->budget && ch_glibc_scan_next(reader->glibc, &scan)) {
		if (scan.word < layout->min_chunk || scan.word > reader->end - address + CH_GLIBC_FLAGS ||
		    (whole && !(scan.word & CH_GLIBC_PREV_INUSE)))
			continue;
		const struct ch_range *other = ch_ranges_after(reader->glibc->walk->taken, scan.address);
		if (other && other->start <= scan.address) {
			ch_glibc_scan_skip_to(&scan, other->end);
			continue;
		}
		uint64_t chunk = scan.address - layout->word;
		struct ch_glibc_chain chain =
		    ch_glibc_survey(reader, chunk, whole ? UINT64_MAX : CONVINCING_CHAIN);
		if (chain.closed || chain.anchored || (!whole && chain.chunks == CONVINCING_CHAIN))
			return chunk;
		// A copy of a heap holds a long chain at each of its chunks.
		if (chain.chunks > CONVINCING_CHAIN)
			ch_glibc_scan_skip_to(&scan, chain.end);
	}
	return 0;
}

uint64_t ch_glibc_find_chain(struct ch_glibc_reader *reader, uint64_t address)
{
	return search(reader, address, false);
}

struct walk {
	struct ch_glibc_reader reader;
	struct ch_glibc_region *region;
	uint64_t blamed; // the last chunk whose header was found wrong
	unsigned pointer_searches, bin_searches;
	uint64_t bin_steps; // that are left
};

// `end` is where the chunk is taken to end.
static struct ch_finding blame_header(struct walk *walk, uint64_t chunk, uint64_t end,
                                      const char *expected)
{
	const struct ch_glibc *glibc = walk->reader.glibc;
	bool is_top = chunk == walk->reader.arena->top;
	struct ch_finding finding = ch_glibc_finding(
	    glibc, CH_DAMAGE_HEADER, chunk + glibc->layout.word,
	    is_top ? "the size of the top chunk is overwritten" : "a chunk header is overwritten",
	    is_top ? "the size of the rest of the heap, with PREV_INUSE set" : expected);
	finding.block = ch_glibc_block_of(&glibc->layout, chunk, end);
	if (is_top)
		finding.block.end = walk->reader.end;
	finding.is_top = is_top;
	finding.is_free =
	    is_top || (ch_glibc_word(glibc, end) == end - chunk &&
	               !(ch_glibc_word(glibc, end + glibc->layout.word) & CH_GLIBC_PREV_INUSE));
	walk->blamed = chunk;
	return finding;
}

static void note(struct walk *walk, struct ch_finding finding)
{
	ch_glibc_note(walk->region, CH_GLIBC_DAMAGED, finding);
}

static inline void add(struct walk *walk, struct ch_blocks *blocks, struct chunk chunk)
{
	const struct ch_glibc_layout *layout = &walk->reader.glibc->layout;
	// A block may use the first word of the next chunk, and the top has no next.
	uint64_t size = chunk.size - (chunk.kind == TOP ? layout->header : layout->word);
	ch_blocks_add(blocks, chunk.address + layout->header, size);
}

// With neither links nor a footer, it looks like a live chunk that has cleared the next one's flag.
static bool is_wiped_on_a_bin(struct walk *walk, struct chunk chunk)
{
	return walk->bin_searches++ < MOST_BIN_SEARCHES &&
	       ch_glibc_is_on_a_bin(walk->reader.glibc, walk->reader.arena, chunk.address,
	                            &walk->bin_steps);
}

// For a chunk that is not plainly allocated. `next` may be unreadable.
static void add_with_care(struct walk *walk, struct chunk chunk, struct chunk next)
{
	struct ch_stretch *blocks = &walk->region->blocks;
	enum links links = check_links(walk->reader.glibc, chunk.address);
	bool next_is_sound = next.kind != BAD && next.kind != ABSENT;
	bool is_marked_free =
	    next_is_sound && !(next.flags & CH_GLIBC_PREV_INUSE) &&
	    (has_footer(&walk->reader, chunk) || (links == UNLINKED && is_wiped_on_a_bin(walk, chunk)));
	if (is_marked_free || links == LINKED)
		add(walk, &blocks->free, chunk);
	else if (can_be_allocated(&walk->reader, chunk) && links != LINKS_ABSENT)
		add(walk, &blocks->live, chunk);

	const struct ch_glibc *glibc = walk->reader.glibc;
	if (is_marked_free && links == UNLINKED) {
		ch_glibc_blame_bin_links(glibc, walk->region, chunk.address);
	} else if (is_marked_free) {
		ch_glibc_check_size_links(glibc, walk->region, chunk.address);
	} else if (!next_is_sound) {
		return;
	} else if (links == LINKED && !(next.flags & CH_GLIBC_PREV_INUSE)) {
		struct ch_finding finding = ch_glibc_finding(glibc, CH_DAMAGE_LINK, next.address,
		                                             "the last word of a free chunk is overwritten",
		                                             "the size of the chunk");
		finding.block = ch_glibc_block_of(&glibc->layout, chunk.address, next.address);
		finding.is_free = true;
		note(walk, finding);
	} else if (links != LINKED && next.flags & CH_GLIBC_PREV_INUSE) {
		note(walk, blame_header(walk, chunk.address, next.address, "NON_MAIN_ARENA set"));
	} else {
		note(walk, blame_header(walk, next.address, next.address + next.size,
		                        links == LINKED
		                            ? "PREV_INUSE clear, since the chunk before it is free"
		                            : "PREV_INUSE set, since the chunk before it is not free"));
	}
}

static void add_doubtful(struct walk *walk, uint64_t chunk, uint64_t end)
{
	struct ch_blocks *live = &walk->region->blocks.live;
	if (end - chunk < walk->reader.glibc->layout.min_chunk)
		return;
	CH_PUSH(&walk->region->doubtful, live->count);
	add(walk, live, (struct chunk){CHUNK, 0, chunk, end - chunk});
}

// The first short chain that starts after the chunk and stays before `end`; else `end`.
static uint64_t find_short_chain(struct ch_glibc_reader *reader, uint64_t chunk, uint64_t end)
{
	const struct ch_glibc_layout *layout = &reader->glibc->layout;
	struct ch_glibc_scan scan = {.rest = {chunk + layout->min_chunk, end},
	                             .stride = layout->alignment,
	                             .phase = layout->alignment - layout->word};
	while (reader->budget && ch_glibc_scan_next(reader->glibc, &scan)) {
		struct ch_glibc_chain chain =
		    ch_glibc_survey(reader, scan.address - layout->word, SHORT_CHAIN);
		if (chain.chunks == SHORT_CHAIN && chain.end < end)
			return scan.address - layout->word;
	}
	return end;
}

// Accounts for what lies from a chunk with a wrong header up to the sound chain at `end`.
static void cross_damage(struct walk *walk, uint64_t address, uint64_t end)
{
	struct ch_glibc_reader *reader = &walk->reader;
	while (address < end) {
		uint64_t next = find_short_chain(reader, address, end);
		// The note that a cleared flag led to took the chunk's size on trust.
		if (walk->blamed == address && walk->region->notes.count < CH_MOST_FINDINGS)
			walk->region->notes.count--;
		note(walk, blame_header(walk, address, next, "a size that leads to the next chunk"));
		add_doubtful(walk, address, next);
		for (address = next; address < end;) {
			struct chunk chunk = read_chunk(reader, address);
			if (chunk.kind != CHUNK || chunk.size > end - address)
				break;
			address += chunk.size;
			struct chunk after = read_chunk(reader, address);
			if (after.kind == CHUNK && !(after.flags & CH_GLIBC_PREV_INUSE) &&
			    has_footer(reader, chunk))
				add_with_care(walk, chunk, after);
			else
				add_doubtful(walk, chunk.address, address);
		}
	}
}

// Whether the wrong header is that of `before`, which then only seems to lead to `bad`.
static bool is_size_at_fault(struct walk *walk, struct chunk before, struct chunk bad,
                             uint64_t found)
{
	const struct ch_glibc *glibc = walk->reader.glibc;
	if (!found || before.kind != CHUNK || bad.address == walk->reader.arena->top)
		return false;
	if (walk->blamed == before.address || found < bad.address + glibc->layout.min_chunk)
		return true;
	// One byte too many changes only the low byte of a size, and usually to what came before it.
	uint8_t bytes[2];
	return (found - before.address) >> 8 == before.size >> 8 &&
	       ch_memory_read(glibc->memory, before.address + glibc->layout.word - 1, 2, bytes) &&
	       bytes[0] == bytes[1] && walk->pointer_searches++ < MOST_POINTER_SEARCHES &&
	       !ch_glibc_is_pointed_at(glibc, bad.address + glibc->layout.header);
}

// Goes on after `bad`, which `before` led to (or is). Returns where, or 0.
static uint64_t recover(struct walk *walk, struct chunk before, struct chunk bad)
{
	struct ch_glibc_reader *reader = &walk->reader;
	bool is_absent = bad.kind == ABSENT, is_top = bad.address == reader->arena->top;
	// The fault may be in the size that led here: then sound chunks lie within it.
	uint64_t from = is_absent ? bad.address : before.address;
	uint64_t found = is_top ? 0 : search(reader, from + reader->glibc->layout.min_chunk, false);
	// With no sound chain to go by, the arena still knows where its last chunk starts.
	if (!found && !is_absent && reader->arena->top > bad.address &&
	    reader->arena->top < reader->end)
		found = reader->arena->top;
	bool blames_before = !is_absent && is_size_at_fault(walk, before, bad, found);
	if (before.kind == CHUNK && !blames_before)
		add_with_care(walk, before, bad);
	if (is_absent)
		ch_glibc_note(walk->region, CH_GLIBC_ABSENT, (struct ch_finding){.address = bad.address});
	else if (found)
		cross_damage(walk, blames_before ? before.address : bad.address, found);
	else
		note(walk, blame_header(walk, bad.address, bad.address + reader->glibc->layout.word,
		                        "a size that leads to the next chunk"));
	if (!found)
		return 0;
	struct chunk first = read_chunk(reader, found);
	if (first.kind != CHUNK || check_links(reader->glibc, found) == LINKED)
		return found;
	if (!is_absent)
		add_doubtful(walk, found, found + first.size);
	return found + first.size;
}

// The main arena goes on after whatever the program took with sbrk. Returns where, or 0.
static uint64_t cross_gap(struct walk *walk, uint64_t gap)
{
	struct ch_glibc_reader *reader = &walk->reader;
	if (gap == reader->end)
		return 0;
	uint64_t found = search(reader, gap, true);
	if (!found) {
		ch_glibc_note(walk->region,
		              ch_glibc_fault_at(reader->glibc, reader->end - reader->glibc->layout.word),
		              (struct ch_finding){.kind = CH_DAMAGE_STRUCTURE,
		                                  .message = "no sound chunks follow a pair of fenceposts",
		                                  .address = gap});
		return 0;
	}
	ch_ranges_add(&walk->region->foreign, gap, found);
	return found;
}

// Adds the chunks from this one on that are plainly allocated, and returns the first that may not
// be. It stays clear of the top, and of the ends of the window and the region.
static uint64_t add_plain_chunks(struct walk *walk, struct chunk first)
{
	const struct ch_glibc_reader reader = walk->reader;
	const struct ch_glibc_layout layout = reader.glibc->layout;
	const uint64_t top = reader.arena->top, margin = 4 * layout.min_chunk;
	const uint64_t end = CH_MIN(CH_MIN(reader.end, reader.window.address + reader.window.size),
	                            top >= first.address ? top : UINT64_MAX);
	const uint64_t in_use =
	    CH_GLIBC_PREV_INUSE | (reader.arena->is_main ? 0 : CH_GLIBC_NON_MAIN_ARENA);
	if (first.address < reader.window.address || end < first.address + margin ||
	    !can_be_allocated(&reader, first))
		return first.address;
	struct ch_blocks *live = &walk->region->blocks.live;
	uint64_t *addresses = live->address, address = first.address, size = first.size;
	uint16_t *sizes = live->size;
	size_t count = live->count;
	if (size > end - margin - address)
		return address;
	for (const size_t capacity = live->capacity; count < capacity && size < CH_SIZE_IS_HUGE;
	     count++) {
		const uint64_t next = address + size;
		const uint8_t *bytes = reader.window.bytes + (next + layout.word - reader.window.address);
		__builtin_prefetch(bytes + PREFETCH_DISTANCE);
		const uint64_t next_size = ch_load_word(bytes, layout.word) - in_use;
		if (next_size & (layout.alignment - 1) || next_size < layout.min_chunk ||
		    next_size > end - margin - next)
			break;
		addresses[count] = address + layout.header;
		sizes[count] = size - layout.word;
		address = next;
		size = next_size;
	}
	live->count = count;
	return address;
}

// Walks until something other than a chunk. Returns where to go on, or 0.
static uint64_t walk_run(struct walk *walk, uint64_t address)
{
	struct ch_glibc_reader *reader = &walk->reader;
	struct chunk chunk = read_chunk(reader, address);
	while (chunk.kind == CHUNK) {
		chunk = read_chunk(reader, add_plain_chunks(walk, chunk));
		struct chunk next = read_chunk(reader, chunk.address + chunk.size);
		if (next.kind == BAD || next.kind == ABSENT)
			return recover(walk, chunk, next);
		if (next.flags & CH_GLIBC_PREV_INUSE && can_be_allocated(reader, chunk)) {
			add(walk, &walk->region->blocks.live, chunk);
		} else {
			size_t first = walk->region->notes.count;
			add_with_care(walk, chunk, next);
			for (size_t i = first; i < walk->region->notes.count; i++)
				walk->region->notes.items[i].keeps_bounds = true;
		}
		chunk = next;
	}
	if (chunk.kind == FENCE)
		return cross_gap(walk, chunk.address + chunk.size);
	if (chunk.kind != TOP)
		return recover(walk, chunk, chunk);
	add(walk, &walk->region->blocks.free, chunk);
	if (chunk.address + chunk.size != reader->end)
		note(walk, blame_header(walk, chunk.address, reader->end, NULL));
	return 0;
}

void ch_glibc_walk_region(const struct ch_glibc *glibc, struct ch_glibc_region *region)
{
	struct walk walk = {.reader = ch_glibc_reader_over(glibc, region->arena, region->extent),
	                    .region = region};
	walk.bin_steps = walk.reader.budget;
	// Room that is never written costs nothing, and growing would.
	uint64_t most = bytes_held(glibc, region->extent) / glibc->layout.min_chunk;
	ch_blocks_reserve(&region->blocks.live, CH_MIN(most, MOST_RESERVED_BLOCKS));
	for (uint64_t address = region->first; address && address < region->extent.end;)
		address = walk_run(&walk, address);
}
