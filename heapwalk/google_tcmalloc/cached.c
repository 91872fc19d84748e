#include "heapwalk/google_tcmalloc/cached.h"

enum ch_gtc_mark ch_gtc_mark(struct ch_gtc *gtc, unsigned class, uint64_t object)
{
	const struct ch_gtc_span *span = ch_gtc_span_of_object(gtc, object);
	if (!span) {
		span = CH_ITEM_AT(&gtc->spans, object);
		bool is_left_out = span ? span->kind == CH_GTC_DOUBTFUL
		                        : gtc->lacks_spans && ch_ranges_contain(&gtc->heap, object);
		return is_left_out ? CH_GTC_MARKED : CH_GTC_STRAY;
	}
	if (span->class != class)
		return CH_GTC_STRAY;
	uint64_t bit = span->first_bit + (uint32_t)(object - span->start) / gtc->classes[class].size;
	if (gtc->cached[bit / 64] >> bit % 64 & 1)
		return CH_GTC_REPEAT;
	gtc->cached[bit / 64] |= (uint64_t)1 << bit % 64;
	return CH_GTC_MARKED;
}

void ch_gtc_mark_array(struct ch_gtc *gtc, unsigned class, uint64_t array, uint64_t count,
                       const char *where)
{
	const uint8_t *slots = ch_memory_bytes(gtc->memory, array, count * CH_GTC_WORD);
	if (count && !slots) {
		ch_gtc_lose_class(gtc, class, array, where);
		return;
	}
	for (uint64_t i = 0; i < count; i++) {
		uint64_t object = ch_load(slots + i * CH_GTC_WORD, CH_GTC_WORD);
		enum ch_gtc_mark mark = ch_gtc_mark(gtc, class, object);
		if (mark == CH_GTC_REPEAT) {
			ch_gtc_report_double_free(gtc, class, object, where);
		} else if (mark == CH_GTC_STRAY) {
			ch_gtc_lose_class(gtc, class, array + i * CH_GTC_WORD, where);
			return;
		}
	}
}

void ch_gtc_note_in_transit(struct ch_gtc *gtc, uint64_t array, uint64_t count)
{
	gtc->calls.is_seen = true;
	struct ch_scan scan = {.memory = gtc->memory, .rest = {array, array + count * CH_GTC_WORD}};
	while (gtc->walk->allocator.in_transit.count < gtc->object_bits && ch_scan_next(&scan))
		CH_PUSH(&gtc->walk->allocator.in_transit, scan.value);
}

void ch_gtc_report_double_free(struct ch_gtc *gtc, unsigned class, uint64_t object,
                               const char *where)
{
	ch_walk_report(gtc->walk,
	               (struct ch_finding){.kind = CH_DAMAGE_DOUBLE_FREE,
	                                   .address = object,
	                                   .block = {object, object + gtc->classes[class].size},
	                                   .is_free = true},
	               "a block was freed twice: %s lists it as free a second time", where);
}

void ch_gtc_lose_class(struct ch_gtc *gtc, unsigned class, uint64_t address, const char *where)
{
	if (gtc->classes[class].is_lost)
		return;
	gtc->classes[class].is_lost = true;
	// A cut core loses most classes at once, and one warning does for all.
	if (gtc->walk->lacks_memory)
		ch_walk_warn(gtc->walk, CH_WARNING_MISSING_MEMORY,
		             "some free blocks in %s cannot be read, so the blocks of their sizes are "
		             "left out",
		             where);
	else
		ch_walk_report_structure(gtc->walk, address,
		                         "the free %u-byte blocks in %s cannot be read, so the blocks of "
		                         "that size are left out",
		                         gtc->classes[class].size, where);
}

void ch_gtc_lose_all_classes(struct ch_gtc *gtc, uint64_t address, const char *what)
{
	for (unsigned class = 1; class < gtc->class_count; class ++)
		gtc->classes[class].is_lost = true;
	ch_walk_report_structure(gtc->walk, address, "%s, so small blocks are left out", what);
}
