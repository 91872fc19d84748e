// GSlice shifts each slab's chunks by a "color", and keeps no record of it. A free chunk shows it.
// For a full slab there are two other witnesses:
// - Pointers, which mostly lead to the start of a chunk.
// - Contents. Of two words that lie all the chunks' length apart, one is in a chunk and the other
//   in the padding. Where the other chunks all have one kind of value there, so should the first.
#include "heapwalk/pools/gslice.h"

enum {
	GRAIN = 512, // the smallest page that can have more than one color
	FILTER_BITS = 1 << 22,
	MOST_COLORS = 8192 / CH_GSLICE_UNIT,
	CLEAR_LEAD = 2, // contents overrule pointers by this many words
};

struct tally {
	const ch_gslice_slabs *slabs;
	struct ch_map by_grain; // one more than the index of the slab
	uint8_t *filter;        // a bit for each of those keys
	size_t *first_color;    // of each slab, in `hits`
	uint32_t *hits;         // for a color, a bit for each chunk whose start is pointed to
};

static void count_pointers(void *context, struct ch_run run)
{
	struct tally *tally = context;
	for (uint64_t at = 0; at + CH_POOL_WORD <= run.size; at += CH_POOL_WORD) {
		uint64_t value = ch_load(run.bytes + at, CH_POOL_WORD), bit = value / GRAIN % FILTER_BITS;
		if (value % CH_GSLICE_UNIT || !(tally->filter[bit / 8] >> bit % 8 & 1))
			continue;
		uint64_t number = ch_map_get(&tally->by_grain, value / GRAIN).number;
		if (!number)
			continue;
		const struct ch_gslice_slab *slab = &tally->slabs->items[number - 1];
		uint32_t offset = value - slab->extent.start;
		uint32_t color = offset % slab->chunk_size, slot = offset / slab->chunk_size;
		if (color < slab->padding && slot <= slab->chunk_count)
			tally->hits[tally->first_color[number - 1] + color / CH_GSLICE_UNIT] |= 1u << slot;
	}
}

// Values of one kind are small numbers, or lie near each other as pointers to like things do.
static bool are_alike(uint64_t a, uint64_t b)
{
	if (!a || !b || a >> 32 == 0 || b >> 32 == 0)
		return !a == !b && a >> 32 == b >> 32;
	return (a > b ? a - b : b - a) >> 32 == 0;
}

// 1 if the word at this offset is in the first chunk, -1 if it is padding, and 0 if nothing shows.
static int side_of(const struct ch_gslice_slab *slab, const uint8_t *bytes, uint32_t offset)
{
	const uint8_t *column = bytes + offset;
	uint64_t size = slab->chunk_size, usual = ch_load(column + size, CH_POOL_WORD);
	bool is_constant = true;
	for (uint32_t slot = 2; slot < slab->chunk_count; slot++) {
		uint64_t value = ch_load(column + slot * size, CH_POOL_WORD);
		if (!are_alike(value, usual))
			return 0;
		is_constant &= value == usual;
	}
	uint64_t first = ch_load(column, CH_POOL_WORD);
	uint64_t last = ch_load(column + slab->chunk_count * size, CH_POOL_WORD);
	if (is_constant)
		return (first == usual) - (last == usual);
	return are_alike(first, usual) - are_alike(last, usual);
}

// Pointers to one place far inside each chunk look like those to the starts of the next ones, with
// a smaller color. They skip the first chunk, and the last of them leads into the padding.
static uint32_t count_starts(const struct ch_gslice_slab *slab, uint32_t hits)
{
	uint32_t beyond = 1u << slab->chunk_count;
	return hits & beyond && !(hits & 1) ? 0 : __builtin_popcount(hits & ~beyond);
}

static uint32_t choose_color(const struct ch_gslice_slab *slab, const uint8_t *bytes,
                             const uint32_t *hits)
{
	int scores[MOST_COLORS] = {0};
	uint32_t colors = slab->padding / CH_GSLICE_UNIT, likeliest = 0, pointed = 0;
	for (uint32_t i = 1; i < colors; i++) {
		uint32_t offset = (i - 1) * CH_GSLICE_UNIT;
		scores[i] = scores[i - 1] - side_of(slab, bytes, offset) -
		            side_of(slab, bytes, offset + CH_POOL_WORD);
		if (scores[i] >= scores[likeliest])
			likeliest = i;
		if (count_starts(slab, hits[i]) > count_starts(slab, hits[pointed]))
			pointed = i;
	}
	// A stray pointer or two may be left from what lay here before. A GObject is known by an
	// address after its private data, so contents can only argue for an earlier start.
	bool is_pointed = 2 * count_starts(slab, hits[pointed]) >= slab->chunk_count;
	if (is_pointed && (likeliest >= pointed || scores[likeliest] - scores[pointed] < CLEAR_LEAD))
		return pointed * CH_GSLICE_UNIT;
	uint32_t offset = likeliest * CH_GSLICE_UNIT;
	bool starts_here =
	    side_of(slab, bytes, offset) + side_of(slab, bytes, offset + CH_POOL_WORD) > 0;
	return starts_here ? offset : CH_GSLICE_NO_COLOR;
}

void ch_gslice_find_colors(const struct ch_pool_walk *walk, ch_gslice_slabs *slabs)
{
	struct tally tally = {slabs, .filter = ch_alloc(FILTER_BITS / 8, 1),
	                      .first_color = ch_alloc(slabs->count, sizeof(size_t))};
	size_t colors = 0;
	for (size_t i = 0; i < slabs->count; i++) {
		const struct ch_gslice_slab *slab = &slabs->items[i];
		if (slab->color != CH_GSLICE_NO_COLOR)
			continue;
		tally.first_color[i] = colors;
		colors += slab->padding / CH_GSLICE_UNIT;
		uint64_t end = slab->extent.start + slab->chunk_count * slab->chunk_size + slab->padding;
		for (uint64_t grain = slab->extent.start / GRAIN; grain * GRAIN < end; grain++) {
			ch_map_at(&tally.by_grain, grain)->number = i + 1;
			tally.filter[grain % FILTER_BITS / 8] |= 1 << grain % 8;
		}
	}
	tally.hits = ch_alloc(colors, sizeof(*tally.hits));
	if (colors)
		ch_pool_each_run(walk, count_pointers, &tally);
	for (size_t i = 0; i < slabs->count; i++) {
		struct ch_gslice_slab *slab = &slabs->items[i];
		if (slab->color != CH_GSLICE_NO_COLOR)
			continue;
		const uint8_t *bytes = ch_memory_bytes(
		    walk->memory, slab->extent.start, slab->chunk_count * slab->chunk_size + slab->padding);
		if (bytes)
			slab->color = choose_color(slab, bytes, tally.hits + tally.first_color[i]);
	}
	ch_map_release(&tally.by_grain);
	free(tally.filter);
	free(tally.first_color);
	free(tally.hits);
}
