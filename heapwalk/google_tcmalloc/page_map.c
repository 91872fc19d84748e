// The page map is a radix tree of two or three levels. A leaf has the class of each page, in one or
// two bytes, and then the span of each. Its shape is whichever leads from a variable to a span that
// a central list knows.
#include "heapwalk/google_tcmalloc/state.h"

#include <inttypes.h>

enum {
	TWO_LEVEL_LEAF_BITS = 15,
	MOST_ANCHORS = 8,
};

static unsigned page_bits(const struct ch_gtc *gtc)
{
	return CH_GTC_ADDRESS_BITS - gtc->page_shift;
}

static uint64_t span_entry(const struct ch_gtc *gtc, uint64_t leaf, uint64_t page)
{
	return leaf + ((uint64_t)gtc->class_bytes << gtc->leaf_bits) +
	       ch_gtc_low_bits(page, gtc->leaf_bits) * CH_GTC_WORD;
}

static bool try_shape(struct ch_gtc *gtc, uint64_t record, uint64_t page)
{
	unsigned below_root = gtc->leaf_bits + gtc->middle_bits;
	uint64_t middle = ch_gtc_low_bits(page >> gtc->leaf_bits, gtc->middle_bits);
	CH_FOR_EACH (variable, &gtc->pointers) {
		uint64_t leaf = gtc->middle_bits ? ch_gtc_word(gtc, variable->value + middle * CH_GTC_WORD)
		                                 : variable->value;
		uint64_t entry = ch_gtc_word(gtc, span_entry(gtc, leaf, page));
		if (ch_gtc_low_bits(entry, CH_GTC_ADDRESS_BITS) != record ||
		    ch_range_contains(gtc->central, variable->address))
			continue;
		gtc->root.start = variable->address - (page >> below_root) * CH_GTC_WORD;
		gtc->root.end = gtc->root.start + ((uint64_t)CH_GTC_WORD << (page_bits(gtc) - below_root));
		if (ch_ranges_contain(&gtc->data, gtc->root.start) &&
		    ch_ranges_contain(&gtc->data, gtc->root.end - 1))
			return true;
	}
	return false;
}

static bool try_shapes(struct ch_gtc *gtc, uint64_t record, uint64_t page)
{
	unsigned third = (page_bits(gtc) + 2) / 3;
	// The allocator uses the narrowest type that numbers its classes.
	gtc->class_bytes = gtc->class_count <= UINT8_MAX ? 1 : 2;
	gtc->leaf_bits = gtc->middle_bits = third;
	if (try_shape(gtc, record, page))
		return true;
	gtc->leaf_bits = TWO_LEVEL_LEAF_BITS;
	gtc->middle_bits = 0;
	return try_shape(gtc, record, page);
}

bool ch_gtc_find_page_map(struct ch_gtc *gtc)
{
	unsigned anchors = 0;
	CH_FOR_EACH (variable, &gtc->pointers) {
		// A span on a list links back to the list's head.
		uint64_t record = variable->value;
		if (!ch_range_contains(gtc->central, variable->address) ||
		    ch_gtc_word(gtc, record + CH_GTC_WORD) != variable->address)
			continue;
		for (unsigned at = 2 * CH_GTC_WORD; at < CH_GTC_LEAST_SPAN_BYTES; at += CH_GTC_WORD) {
			uint64_t page = ch_gtc_low_bits(ch_gtc_word(gtc, record + at), page_bits(gtc));
			gtc->layout.first_page = at;
			if (ch_memory_segment(gtc->memory, page << gtc->page_shift) &&
			    try_shapes(gtc, record, page))
				return true;
		}
		if (++anchors == MOST_ANCHORS)
			break;
	}
	return false;
}

static void report_node(struct ch_gtc *gtc, uint64_t address)
{
	ch_walk_report_structure(gtc->walk, address,
	                         "the page map cannot be read at %#" PRIx64
	                         ", so the blocks of those pages are left out",
	                         address);
}

// Every node has memory of its own, which bounds the work. `seen` holds their first pages.
static bool is_new_node(struct ch_gtc *gtc, const struct ch_scan *link, uint64_t size,
                        struct ch_map *seen)
{
	enum {
		PAGE = 4096
	};
	if (!ch_gtc_is_metadata(gtc, link->value) || !ch_map_add(seen, link->value / PAGE)) {
		report_node(gtc, link->address);
		return false;
	}
	if (ch_memory_bytes(gtc->memory, link->value, size))
		return true;
	report_node(gtc, ch_walk_is_missing(gtc->walk, link->value + size - CH_GTC_WORD)
	                     ? link->value + size - CH_GTC_WORD
	                     : link->value);
	return false;
}

static void add_leaves(struct ch_gtc *gtc, struct ch_range node, uint64_t first_page,
                       struct ch_map *seen)
{
	uint64_t size = (uint64_t)(gtc->class_bytes + CH_GTC_WORD) << gtc->leaf_bits;
	for (struct ch_scan scan = {.memory = gtc->memory, .rest = node}; ch_scan_next(&scan);) {
		uint64_t index = (scan.address - node.start) / CH_GTC_WORD;
		if (is_new_node(gtc, &scan, size, seen))
			CH_PUSH(&gtc->leaves,
			        (struct ch_gtc_leaf){first_page + (index << gtc->leaf_bits), scan.value});
	}
}

static void find_leaves(struct ch_gtc *gtc)
{
	CH_AUTO_MAP seen = {0};
	if (!gtc->middle_bits) {
		add_leaves(gtc, gtc->root, 0, &seen);
		return;
	}
	uint64_t size = (uint64_t)CH_GTC_WORD << gtc->middle_bits;
	for (struct ch_scan scan = {.memory = gtc->memory, .rest = gtc->root}; ch_scan_next(&scan);) {
		uint64_t index = (scan.address - gtc->root.start) / CH_GTC_WORD;
		if (is_new_node(gtc, &scan, size, &seen))
			add_leaves(gtc, (struct ch_range){scan.value, scan.value + size},
			           index << (gtc->leaf_bits + gtc->middle_bits), &seen);
	}
}

// A guarded page keeps its entry when it is freed, but can no longer be accessed.
static bool is_freed_guarded_page(const struct ch_gtc *gtc, uint64_t address)
{
	if (ch_gtc_tag(address) != CH_GTC_SAMPLED)
		return false;
	const struct ch_segment *segment = ch_memory_segment(gtc->memory, address);
	return !segment || !(segment->access & CH_WRITE);
}

// The entries of a span's later pages outlive it, so an entry counts only where its span starts.
static void read_leaf(struct ch_gtc *gtc, struct ch_gtc_leaf leaf, uint64_t *missing)
{
	uint64_t count = (uint64_t)1 << gtc->leaf_bits;
	const uint8_t *classes =
	    ch_memory_bytes(gtc->memory, leaf.address, count * (gtc->class_bytes + CH_GTC_WORD));
	const uint8_t *entries = classes + count * gtc->class_bytes;
	for (uint64_t i = 0; i < count; i++) {
		uint64_t entry = ch_load(entries + i * CH_GTC_WORD, CH_GTC_WORD);
		uint64_t record = ch_gtc_low_bits(entry, CH_GTC_ADDRESS_BITS), page = leaf.first_page + i;
		if (ch_gtc_tag(record) != CH_GTC_METADATA)
			continue;
		const uint8_t *bytes = ch_memory_bytes(gtc->memory, record, CH_GTC_LEAST_SPAN_BYTES);
		if (!bytes && ch_walk_is_missing(gtc->walk, record))
			*missing = record;
		if (!bytes || ch_gtc_low_bits(ch_load(bytes + gtc->layout.first_page, CH_GTC_WORD),
		                              page_bits(gtc)) != page)
			continue;
		uint32_t class = ch_load(classes + i * gtc->class_bytes, gtc->class_bytes);
		if (!class && is_freed_guarded_page(gtc, page << gtc->page_shift))
			continue;
		struct ch_gtc_span span = {.start = page << gtc->page_shift,
		                           .record = record,
		                           .bytes = bytes,
		                           .kind = class ? CH_GTC_SMALL : CH_GTC_LARGE,
		                           .class = class};
		// Later builds repeat the class above the pointer.
		uint64_t repeated = entry >> CH_GTC_ADDRESS_BITS;
		if ((repeated && repeated != class) ||
		    (class && (class >= gtc->class_count || !gtc->classes[class].size)))
			span.kind = CH_GTC_DOUBTFUL;
		CH_PUSH(&gtc->spans, span);
	}
}

void ch_gtc_read_page_map(struct ch_gtc *gtc)
{
	find_leaves(gtc);
	uint64_t missing = 0;
	CH_FOR_EACH (leaf, &gtc->leaves)
		read_leaf(gtc, *leaf, &missing);
	if (missing) {
		gtc->walk->lacks_memory = true;
		ch_walk_report_structure(gtc->walk, missing,
		                         "the records of some spans are not in the dump, so their blocks "
		                         "are left out");
	}
}
