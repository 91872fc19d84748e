// jemalloc keeps its tables in blocks that start on a multiple of 2 MiB, with a header that
// describes the block's unused end. One look at each such address finds them all, and costs a
// process without jemalloc next to nothing. The header's record is of no arena and of the class one
// past the last, which shows how the build packs its records and how many classes it has.
#include "heapwalk/jemalloc/state.h"

struct header {
	uint64_t size, next, bits, rest, rest_size;
};

enum {
	FEWEST_CLASSES = 226, // with a quantum of 64 bytes; each halving adds three
	MOST_CLASSES = 235,
};

static bool read_format(uint64_t bits, struct ch_je_format *format)
{
	// Before 5.3, that bit said that the extent belongs in a core, as these all do.
	*format = bits & CH_JE_HUGE_PAGE_BIT
	              ? (struct ch_je_format){.state_shift = 16, .state_mask = 3, .class_shift = 18}
	              : (struct ch_je_format){
	                    .is_5_3 = true, .state_shift = 17, .state_mask = 7, .class_shift = 20};
	unsigned count = format->class_count = bits >> format->class_shift & 0xff;
	return count >= FEWEST_CLASSES && count <= MOST_CLASSES && (MOST_CLASSES - count) % 3 == 0;
}

static bool is_base_header(uint64_t at, const struct header *header)
{
	// The unused end's address and size change one after the other, so they need not add up.
	return header->size && header->size % CH_JE_HUGE_PAGE == 0 && at + header->size > at &&
	       header->next % CH_JE_HUGE_PAGE == 0 &&
	       (header->bits & (CH_JE_ARENA_MASK | CH_JE_SLAB_BIT)) == CH_JE_ARENA_MASK &&
	       header->rest > at && header->rest - at <= header->size &&
	       header->rest_size < header->size;
}

// A chunk of jemalloc 4 starts with its arena, its own address and its size. Its flags follow, from
// 4.4 after a serial number, and the third says that an arena divides it.
static bool is_old_chunk(const struct ch_memory *memory, uint64_t at, const uint8_t *bytes)
{
	uint64_t size = ch_load(bytes + 16, 8);
	return ch_load(bytes + 8, 8) == at && size >= 1 << 16 && !(size & (size - 1)) &&
	       at % size == 0 && (bytes[26] == 1 || bytes[34] == 1) &&
	       ch_memory_segment(memory, ch_load(bytes, 8));
}

struct ch_je_base *ch_je_base_at(const struct ch_je *je, uint64_t address)
{
	return CH_ITEM_AT(je->bases, address);
}

// Each block starts out with its predecessor in `oldest`. Blocks grow, so chains are short.
static void follow_chains(ch_je_bases *bases)
{
	CH_FOR_EACH (base, bases) {
		for (unsigned steps = 0; steps < CH_JE_MAX_CLASSES; steps++) {
			const struct ch_je_base *older = CH_ITEM_AT(bases, base->oldest);
			if (!older || older->oldest == base->oldest)
				break;
			base->oldest = older->oldest;
		}
	}
}

static const char *examine(const struct ch_memory *memory, uint64_t at, ch_je_bases *bases)
{
	struct header header;
	if (!ch_memory_read(memory, at, sizeof(header), &header))
		return NULL;
	if (is_old_chunk(memory, at, (const uint8_t *)&header))
		return "jemalloc 4";
	if (!is_base_header(at, &header))
		return NULL;
	struct ch_je_base base = {.range = {at, at + header.size},
	                          .used_end = header.rest,
	                          .oldest = header.next ? header.next : at};
	if (!read_format(header.bits, &base.format))
		return header.rest + header.rest_size == base.range.end ? "an unknown jemalloc 5" : NULL;
	if (bases->count) {
		struct ch_je_base *last = &bases->items[bases->count - 1];
		last->range.end = CH_MIN(last->range.end, at);
		last->used_end = CH_MIN(last->used_end, at);
	}
	CH_PUSH(bases, base);
	return NULL;
}

const char *ch_je_find_bases(const struct ch_memory *memory, ch_je_bases *bases)
{
	const char *unsupported = NULL;
	struct ch_range rest = {CH_JE_HUGE_PAGE, -(uint64_t)CH_JE_HUGE_PAGE};
	for (struct ch_run run; memory->word_size == 8 && ch_memory_next_run(memory, &rest, &run);) {
		for (uint64_t skip = -run.address % CH_JE_HUGE_PAGE; skip < run.size;
		     skip += CH_JE_HUGE_PAGE) {
			const char *name = examine(memory, run.address + skip, bases);
			unsupported = name ? name : unsupported;
		}
	}
	follow_chains(bases);
	return unsupported;
}
