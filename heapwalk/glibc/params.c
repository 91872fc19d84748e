// Nothing points at malloc_par, and mallopt can change most of it. So every known shape is tried at
// every word near the arena. A reading must obey what malloc always keeps true; of those that do,
// the one with the most default values wins.
#include "heapwalk/glibc/params.h"

enum {
	REACH = 1 << 20, // from the arena; both come from one object file
	DEFAULT_TOP_PAD = 128 << 10,
	DEFAULT_MMAP_MAX = 65536,
	TCACHE_BINS = 64,
	LEAST_SCORE = 3
};

// After five words of settings come these, in order.
static const struct shape {
	unsigned huge_page_words; // the last is the huge page size, and an int of flags follows
	bool has_page_size;       // in an int, after the four about mmap
	unsigned spare_words;     // between the mmapped totals and sbrk_base
} shapes[] = {{2, false, 0}, {3, false, 0}, {0, true, 1}, {0, false, 0}, {0, false, 1}};

struct reading {
	struct ch_glibc_params params;
	uint64_t top_pad, arena_test, most_bytes, tcache_bins;
	uint32_t mmap_max, most_count, no_dynamic_threshold;
};

static bool read_shape(const struct ch_glibc *glibc, struct ch_cursor in, const struct shape *shape,
                       uint64_t address, struct reading *out)
{
	unsigned word = glibc->layout.word;
	size_t before = in.left;
	struct ch_glibc_params *params = &out->params;
	ch_cursor_bytes(&in, word); // trim_threshold
	out->top_pad = ch_cursor_uint(&in, word);
	ch_cursor_bytes(&in, word); // mmap_threshold
	out->arena_test = ch_cursor_uint(&in, word);
	ch_cursor_bytes(&in, word); // arena_max
	for (unsigned i = 0; i < shape->huge_page_words; i++)
		params->huge_page = ch_cursor_uint(&in, word);
	params->has_huge_page_fields = shape->huge_page_words > 0;
	ch_cursor_bytes(&in, params->has_huge_page_fields ? 4 : 0);
	params->mapped.count = ch_cursor_uint(&in, 4);
	out->mmap_max = ch_cursor_uint(&in, 4);
	out->most_count = ch_cursor_uint(&in, 4);
	out->no_dynamic_threshold = ch_cursor_uint(&in, 4);
	if (shape->has_page_size && ch_cursor_uint(&in, 4) != glibc->layout.page)
		return false;
	ch_cursor_bytes(&in, (before - in.left) % word);
	params->mapped.bytes = ch_cursor_uint(&in, word);
	out->most_bytes = ch_cursor_uint(&in, word);
	ch_cursor_bytes(&in, shape->spare_words * word);
	params->sbrk_base = ch_cursor_uint(&in, word);
	params->extent = (struct ch_range){address, address + (before - in.left)};
	if (in.overrun)
		return false;

	out->tcache_bins = ch_cursor_uint(&in, word);
	uint64_t most_cached_size = ch_cursor_uint(&in, word);
	params->tcache_count = ch_cursor_uint(&in, word);
	params->has_tcache = !shape->spare_words && out->tcache_bins - 1 < TCACHE_BINS &&
	                     most_cached_size <= 16 << 20 && params->tcache_count <= UINT16_MAX;
	return true;
}

static bool is_possible(const struct ch_glibc *glibc, const struct ch_glibc_arena *arena,
                        const struct reading *reading)
{
	const struct ch_glibc_params *params = &reading->params;
	// The peaks trail the figures by a few instructions, so they are no bound here.
	if (reading->no_dynamic_threshold > 1 || !reading->arena_test ||
	    reading->most_count > INT32_MAX || params->mapped.count > reading->most_count + 1ULL ||
	    params->huge_page & (params->huge_page - 1) || params->huge_page % glibc->layout.page)
		return false;
	if (!params->sbrk_base)
		return !arena->top;
	const struct ch_segment *segment = ch_memory_segment(glibc->memory, params->sbrk_base);
	return (arena->top || arena->busy) &&
	       (segment ? segment->access != CH_READ : arena->contiguous);
}

static unsigned score(const struct ch_glibc *glibc, const struct ch_glibc_arena *arena,
                      const struct reading *reading)
{
	const struct ch_glibc_params *params = &reading->params;
	unsigned word = glibc->layout.word;
	uint64_t top_size = ch_glibc_word(glibc, arena->top + word) & ~(uint64_t)CH_GLIBC_FLAGS;
	bool spans_heap = arena->top && params->sbrk_base + arena->system_mem == arena->top + top_size;
	bool peaks_agree = params->mapped.bytes <= reading->most_bytes &&
	                   reading->most_bytes / glibc->layout.page >= reading->most_count &&
	                   !reading->most_count == !reading->most_bytes;
	bool is_tuned = reading->no_dynamic_threshold;
	return 4 * spans_heap + peaks_agree + (peaks_agree && is_tuned && reading->most_count) +
	       (reading->top_pad == DEFAULT_TOP_PAD) + 2 * (reading->mmap_max == DEFAULT_MMAP_MAX) +
	       (reading->arena_test == (word == 8 ? 8 : 2)) + params->has_tcache +
	       (params->has_tcache && reading->tcache_bins == TCACHE_BINS);
}

void ch_glibc_find_params(const struct ch_glibc *glibc, struct ch_glibc_arena *arena)
{
	struct ch_range data = ch_glibc_data_around(glibc, arena->address);
	struct ch_range near = {CH_MAX(data.start, arena->address - CH_MIN(arena->address, REACH)),
	                        CH_MIN(data.end, arena->address + REACH)};
	struct ch_glibc_scan scan = {.rest = near, .stride = glibc->layout.word};
	unsigned best = LEAST_SCORE - 1;
	while (ch_glibc_scan_next(glibc, &scan)) {
		// Most of the data is zeros, and arena_test never is.
		uint64_t test = scan.address - scan.run.address + 3 * glibc->layout.word;
		if (test + glibc->layout.word <= scan.run.size &&
		    !ch_load(scan.run.bytes + test, glibc->layout.word))
			continue;
		const struct ch_segment *segment = ch_memory_segment(glibc->memory, scan.address);
		struct ch_cursor in = ch_cursor_over(segment->bytes, segment->present);
		ch_cursor_bytes(&in, scan.address - segment->start);
		for (const struct shape *shape = shapes; shape < shapes + CH_LENGTH(shapes); shape++) {
			struct reading reading = {0};
			if (!read_shape(glibc, in, shape, scan.address, &reading) ||
			    !is_possible(glibc, arena, &reading))
				continue;
			unsigned points = score(glibc, arena, &reading);
			if (points > best) {
				best = points;
				arena->params = reading.params;
			}
		}
	}
}
