// Nothing lists mmapped chunks, and the kernel merges their mappings with any neighbour. Each
// starts a page with a header that spans whole pages. Other data can look the same, so the headers
// are only candidates, and malloc_par's count and total decide among them.
#include "heapwalk/glibc/mapped.h"

#include "heapwalk/glibc/subset.h"

#include <inttypes.h>

struct mapping {
	struct ch_range extent;
	uint64_t block, size;
	bool is_unbroken; // anonymous mappings cover it; a writer may leave out MADV_DONTDUMP parts
	bool is_likely;   // something points at its block, or it has the two headers of an aligned one
	bool is_chosen;
	bool has_short_size; // its size field leaves out the last header's worth
};

typedef CH_ARRAY(struct mapping) mappings;

// Reads a header `offset` bytes into a mapping. Its first word repeats the offset.
static bool read_header(const struct ch_glibc *glibc, uint64_t start, uint64_t offset,
                        struct mapping *out)
{
	const struct ch_glibc_layout *layout = &glibc->layout;
	uint64_t chunk = start + offset, field = ch_glibc_word(glibc, chunk + layout->word);
	uint64_t size = field & ~(uint64_t)CH_GLIBC_FLAGS;
	uint64_t shortfall = -(offset + size) % layout->page, end = chunk + size + shortfall;
	uint64_t huge_page_bit = shortfall ? 1 : 0;
	if ((field & CH_GLIBC_FLAGS) != CH_GLIBC_IS_MMAPPED || size < layout->min_chunk ||
	    (shortfall && shortfall != layout->header) || end <= chunk ||
	    (ch_glibc_word(glibc, chunk) & ~huge_page_bit) != offset)
		return false;
	*out = (struct mapping){.extent = {start, end},
	                        .block = chunk + layout->header,
	                        .size = size - (shortfall ? layout->word : layout->header),
	                        .is_likely = offset >= layout->alignment,
	                        .has_short_size = shortfall};
	return true;
}

// memalign writes a second header before the aligned block and leaves the first, which goes stale
// if realloc then resizes the mapping. What lies between them was never written, or holds
// M_PERTURB's byte.
static void find_aligned_header(const struct ch_glibc *glibc, struct mapping *mapping)
{
	const struct ch_glibc_layout *layout = &glibc->layout;
	uint64_t start = mapping->extent.start, filler = ch_glibc_word(glibc, mapping->block);
	for (uint64_t at = 2 * layout->alignment; at <= layout->page; at *= 2) {
		if (read_header(glibc, start, at - layout->header, mapping) ||
		    ch_glibc_word(glibc, start + at - layout->word) != filler)
			return;
	}
	struct ch_glibc_scan scan = {.rest = {start + layout->page, mapping->extent.end},
	                             .stride = layout->page,
	                             .phase = layout->page - layout->word};
	while (ch_glibc_scan_next(glibc, &scan)) {
		if (scan.word != filler) {
			read_header(glibc, start, scan.address - layout->word - start, mapping);
			return;
		}
		// The next header bounds the work on memory that is full of them.
		if (ch_glibc_word(glibc, scan.address + layout->header) != filler ||
		    ch_glibc_word(glibc, scan.address + 2 * layout->header) != filler)
			return;
	}
}

// Another allocator may lie wholly inside a chunk, which the program then gave it.
static bool is_claimed(const struct ch_glibc *glibc, struct ch_range extent)
{
	const ch_ranges *taken = glibc->walk->taken;
	for (const struct ch_range *claim = ch_ranges_after(&glibc->claimed, extent.start);
	     claim && claim->start < extent.end; claim = ch_ranges_after(&glibc->claimed, claim->end)) {
		const struct ch_range *other = ch_ranges_after(taken, claim->start);
		if (!other || other->start > claim->start || other->end < CH_MIN(claim->end, extent.end) ||
		    other->end > extent.end)
			return true;
	}
	return false;
}

// `nested` also looks inside the candidates, in case a false one covers real ones.
static void find_candidates(const struct ch_glibc *glibc, bool nested, mappings *found)
{
	const struct ch_glibc_layout *layout = &glibc->layout;
	uint64_t offset = ch_glibc_chunk_from(layout, 0), covered = 0;
	ch_ranges unclaimed = ch_glibc_unclaimed(glibc);
	CH_FOR_EACH (range, &unclaimed) {
		struct ch_glibc_scan scan = {
		    .rest = *range, .stride = layout->page, .phase = offset + layout->word};
		while (ch_glibc_scan_next(glibc, &scan)) {
			uint64_t start = scan.address - scan.phase;
			struct mapping mapping;
			if ((start < covered && !nested) ||
			    (scan.word & CH_GLIBC_FLAGS) != CH_GLIBC_IS_MMAPPED ||
			    !read_header(glibc, start, offset, &mapping))
				continue;
			find_aligned_header(glibc, &mapping);
			uint64_t end = mapping.extent.end;
			if (end > glibc->process->cpu->address_mask ||
			    is_claimed(glibc, (struct ch_range){start, end}))
				continue;
			mapping.is_unbroken = ch_glibc_anonymous_end(glibc, start, end) == end;
			mapping.is_chosen = mapping.is_unbroken && start >= covered;
			covered = mapping.is_chosen ? end : covered;
			CH_PUSH(found, mapping);
		}
	}
	CH_ARRAY_RELEASE(&unclaimed);
}

static void find_pointers(const struct ch_glibc *glibc, mappings *candidates)
{
	struct ch_map by_block = {0};
	CH_FOR_EACH (mapping, candidates)
		ch_map_at(&by_block, mapping->block)->pointer = mapping;
	struct ch_glibc_scan scan = {.rest = {0, UINT64_MAX}, .stride = glibc->layout.word};
	while (candidates->count && ch_glibc_scan_next(glibc, &scan)) {
		// Every such block is at a power of two within its page.
		uint64_t in_page = scan.word & (glibc->layout.page - 1);
		if (scan.word < candidates->items[0].extent.start || in_page & (in_page - 1))
			continue;
		struct mapping *mapping = ch_map_get(&by_block, scan.word).pointer;
		if (mapping)
			mapping->is_likely = true;
	}
	ch_map_release(&by_block);
}

static bool agrees(const struct ch_glibc *glibc, const mappings *candidates, struct ch_tally stated)
{
	struct ch_tally sum = {0};
	bool drifts = false;
	CH_FOR_EACH (mapping, candidates) {
		if (mapping->is_chosen)
			ch_tally_add(&sum, (struct ch_tally){1, mapping->extent.end - mapping->extent.start});
		drifts |= mapping->is_chosen && mapping->has_short_size;
	}
	// Builds with the short size field add a header's worth too much to the total on each mremap.
	drifts &= glibc->layout.top == glibc->layout.fastbins;
	return sum.count == stated.count &&
	       (drifts ? sum.bytes <= stated.bytes : sum.bytes == stated.bytes);
}

// False if no choice of candidates, or more than one, has the stated count and total.
static bool choose_by_totals(const struct ch_glibc *glibc, mappings *candidates,
                             struct ch_tally stated)
{
	CH_AUTO_FREE struct ch_subset_item *items = ch_alloc(candidates->count, sizeof(*items));
	for (size_t i = 0; i < candidates->count; i++) {
		items[i].extent = candidates->items[i].extent;
		items[i].is_likely = candidates->items[i].is_likely;
	}
	stated.bytes -= stated.bytes % glibc->layout.page;
	enum ch_subset_result result = ch_subset_choose(items, candidates->count, stated);
	for (size_t i = 0; i < candidates->count; i++) {
		struct mapping *mapping = &candidates->items[i];
		mapping->is_chosen = result == CH_SUBSET_NONE ? mapping->is_chosen && mapping->is_likely
		                                              : items[i].is_chosen;
	}
	return result == CH_SUBSET_ONE;
}

// The stretches of unclaimed memory that no chosen candidate covers, and how much of what malloc
// counts is left for them.
static ch_ranges find_gaps(const struct ch_glibc *glibc, const mappings *candidates,
                           struct ch_tally *left)
{
	ch_ranges chosen = {0}, gaps = {0}, unclaimed = ch_glibc_unclaimed(glibc);
	CH_FOR_EACH (mapping, candidates) {
		if (!mapping->is_chosen)
			continue;
		CH_PUSH(&chosen, mapping->extent);
		left->count -= left->count > 0;
		left->bytes -= CH_MIN(left->bytes, mapping->extent.end - mapping->extent.start);
	}
	ch_ranges_normalize(&chosen);
	CH_FOR_EACH (rest, &unclaimed) {
		for (struct ch_range gap; ch_ranges_next_gap(&chosen, rest, &gap);)
			CH_PUSH(&gaps, gap);
	}
	CH_ARRAY_RELEASE(&chosen);
	CH_ARRAY_RELEASE(&unclaimed);
	return gaps;
}

// A chunk that has lost its header is known by a pointer to where its block would start. It is
// believed only if such places account for just what is missing. `are_adjacent` takes only places
// in a gap that has room for all of that, as after one long write.
static bool find_lost_headers(struct ch_glibc *glibc, struct ch_tally left, const ch_ranges *gaps,
                              bool are_adjacent)
{
	const struct ch_glibc_layout *layout = &glibc->layout;
	uint64_t offset = ch_glibc_chunk_from(layout, 0) + layout->header;
	ch_ranges places = {0};
	struct ch_glibc_scan scan = {.rest = {0, UINT64_MAX}, .stride = layout->word};
	while (left.count && left.bytes >= layout->page && ch_glibc_scan_next(glibc, &scan)) {
		uint64_t start = scan.word - offset;
		if (start % layout->page || !ch_ranges_contain(gaps, start))
			continue;
		const struct ch_range *gap = ch_ranges_after(gaps, start);
		if (!are_adjacent || gap->end - (left.count > 1 ? gap->start : start) >= left.bytes)
			ch_ranges_add(&places, start, start + 1);
	}
	ch_ranges_normalize(&places);
	bool is_found = places.count && places.count == left.count;
	for (size_t i = 0; is_found && i < places.count; i++) {
		uint64_t start = places.items[i].start, room = ch_ranges_after(gaps, start)->end - start;
		if (i + 1 < places.count)
			room = CH_MIN(room, places.items[i + 1].start - start);
		struct ch_finding finding =
		    ch_glibc_finding(glibc, CH_DAMAGE_HEADER, start + offset - layout->word,
		                     "the header of an mmapped chunk is overwritten",
		                     "the size of its mapping, with IS_MMAPPED set");
		room = CH_MIN(room, left.bytes);
		if ((finding.found ^ CH_GLIBC_IS_MMAPPED) == room)
			finding = ch_glibc_finding(glibc, CH_DAMAGE_HEADER, start, finding.message, "zero");
		finding.block = (struct ch_range){start + offset, start + CH_MAX(room, layout->page)};
		ch_glibc_report_finding(glibc, NULL, CH_GLIBC_DAMAGED, finding);
	}
	CH_ARRAY_RELEASE(&places);
	return is_found;
}

// Look-alikes, a thread in mremap and MADV_DONTDUMP all upset the totals of a healthy heap.
static void report_disagreement(struct ch_glibc *glibc, const mappings *candidates,
                                struct ch_tally stated)
{
	mappings plain = {0};
	find_candidates(glibc, false, &plain);
	struct ch_tally left = stated;
	ch_ranges gaps = find_gaps(glibc, &plain, &left);
	bool is_explained = !glibc->process->partial &&
	                    (find_lost_headers(glibc, left, &gaps, true) ||
	                     (left.count > 1 && find_lost_headers(glibc, left, &gaps, false)));
	CH_ARRAY_RELEASE(&gaps);
	CH_ARRAY_RELEASE(&plain);
	glibc->walk->partial = true;
	if (is_explained)
		return;

	const char *code =
	    glibc->process->partial ? CH_WARNING_MISSING_MEMORY : CH_WARNING_UNREADABLE_HEAP;
	CH_FOR_EACH (arena, &glibc->arenas) {
		if (arena->busy)
			code = CH_WARNING_HEAP_IN_FLUX;
	}
	size_t chosen = 0;
	CH_FOR_EACH (mapping, candidates)
		chosen += mapping->is_chosen;
	ch_warn(glibc->walk->warnings, code,
	        "glibc: malloc counts %" PRIu64 " mmapped chunks of %" PRIu64
	        " bytes, which the dump does not bear out; %zu are listed",
	        stated.count, stated.bytes, chosen);
}

void ch_glibc_find_mapped_chunks(struct ch_glibc *glibc)
{
	struct ch_tally stated = {0};
	bool is_stated = true;
	CH_FOR_EACH (arena, &glibc->arenas) {
		ch_tally_add(&stated, arena->params.mapped);
		is_stated &= !arena->is_main || arena->params.extent.end;
	}
	if (is_stated && !stated.count)
		return;

	mappings candidates = {0};
	find_candidates(glibc, false, &candidates);
	if (!is_stated) {
		find_pointers(glibc, &candidates);
		CH_FOR_EACH (mapping, &candidates)
			mapping->is_chosen &= mapping->is_likely;
	} else if (!agrees(glibc, &candidates, stated)) {
		candidates.count = 0;
		find_candidates(glibc, true, &candidates);
		find_pointers(glibc, &candidates);
		if (!choose_by_totals(glibc, &candidates, stated))
			report_disagreement(glibc, &candidates, stated);
	}

	CH_FOR_EACH (mapping, &candidates) {
		if (!mapping->is_chosen)
			continue;
		struct ch_glibc_region region = {.extent = mapping->extent};
		ch_blocks_reserve(&region.blocks.live, 1);
		ch_blocks_add(&region.blocks.live, mapping->block, mapping->size);
		CH_PUSH(&glibc->regions, region);
	}
	CH_ARRAY_RELEASE(&candidates);
}
