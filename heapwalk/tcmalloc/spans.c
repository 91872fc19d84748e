// Reads Span records, and checks them against each other and against the allocator's totals.
#include "heapwalk/tcmalloc/state.h"

struct record {
	uint64_t start, length, next, previous, objects;
	unsigned handed_out, class, location;
	bool sampled, in_set;
};

enum {
	IN_USE,
	KEPT,
	RETURNED
};

static bool read_record(const struct ch_tc *tc, uint64_t address, struct record *record)
{
	uint8_t bytes[CH_TC_SPAN_WORDS * 8];
	if (!ch_memory_read(tc->memory, address, CH_TC_SPAN_WORDS * tc->word, bytes))
		return false;
	struct ch_cursor in = ch_cursor_over(bytes, sizeof(bytes));
	record->start = ch_cursor_uint(&in, tc->word);
	record->length = ch_cursor_uint(&in, tc->word);
	record->next = ch_cursor_uint(&in, tc->word);
	record->previous = ch_cursor_uint(&in, tc->word);
	record->objects = ch_cursor_uint(&in, tc->word);
	record->handed_out = ch_cursor_uint(&in, 2);
	record->class = ch_cursor_uint(&in, 1);
	unsigned flags = ch_cursor_uint(&in, 1);
	record->location = flags & 3;
	record->sampled = flags & 4;
	record->in_set = flags & 8;
	return true;
}

// A sampled block has a span to itself, but the usable size of the class that it would have had.
// Its stack trace begins with the size that was asked for, and its depth.
static uint64_t sampled_size(const struct ch_tc *tc, const struct record *record)
{
	uint64_t asked = ch_tc_word(tc, record->objects, 0), bytes = record->length << tc->page_shift;
	if (asked > bytes || (!asked && !ch_tc_word(tc, record->objects, 1)))
		return 0;
	for (unsigned number = 1; number < tc->class_count; number++)
		if (asked <= tc->classes[number].size)
			return CH_MIN(tc->classes[number].size, bytes);
	return bytes;
}

static enum ch_tc_span_kind describe(const struct ch_tc *tc, const struct record *record,
                                     struct ch_tc_span *span)
{
	span->returned = record->location == RETURNED;
	if (record->location != IN_USE)
		return record->location <= RETURNED && !record->class ? CH_TC_FREE : CH_TC_UNREADABLE;
	if (record->in_set || record->class >= tc->class_count)
		return CH_TC_UNREADABLE;
	if (record->class) {
		span->class = record->class;
		span->free_list = record->objects;
		span->handed_out = record->handed_out;
		span->idle = !record->handed_out && !(record->next && record->previous);
		bool fits = record->length == tc->classes[record->class].pages;
		return fits && !record->sampled ? CH_TC_SMALL : CH_TC_UNREADABLE;
	}
	if (record->sampled)
		span->block_size = sampled_size(tc, record);
	else if (!record->next && !record->previous && !record->handed_out)
		span->block_size = span->end - span->start;
	return span->block_size ? CH_TC_LARGE : CH_TC_UNREADABLE;
}

static void learn_length(const struct ch_tc *tc, struct ch_tc_class *class, uint64_t pages)
{
	if (class->pages || pages > (uint64_t)CH_TC_MAX_SPAN >> tc->page_shift ||
	    pages << tc->page_shift < class->size)
		return;
	class->pages = pages;
	class->objects = (pages << tc->page_shift) / class->size;
}

uint64_t ch_tc_add_span(struct ch_tc *tc, uint64_t address, uint64_t page)
{
	struct record record;
	if (!read_record(tc, address, &record) || record.start != page || !record.length ||
	    record.length > (UINT64_MAX >> tc->page_shift) - page ||
	    ch_tc_page_record(tc, page + record.length - 1) != address)
		return 0;
	struct ch_tc_span span = {
	    .start = page << tc->page_shift,
	    .end = (page + record.length) << tc->page_shift,
	    .record = address,
	};
	if (ch_ranges_overlap(&tc->taken, span.start, span.end))
		return 0;
	if (ch_tc_is_salvaged(tc) && record.location == IN_USE && record.class &&
	    record.class < tc->class_count)
		learn_length(tc, &tc->classes[record.class], record.length);
	span.kind = describe(tc, &record, &span);
	CH_PUSH(&tc->spans, span);
	return record.length;
}

static uint64_t statistic(const struct ch_tc *tc, unsigned index)
{
	uint64_t value;
	return ch_memory_read(tc->memory, tc->map.statistics + 8 * index, 8, &value) ? value
	                                                                             : UINT64_MAX;
}

// Returns the free bytes that cannot be found.
static uint64_t check_totals(struct ch_tc *tc)
{
	uint64_t total = 0, free_bytes = 0;
	size_t unreadable = 0;
	CH_FOR_EACH (span, &tc->spans) {
		total += span->end - span->start;
		free_bytes += span->kind == CH_TC_FREE ? span->end - span->start : 0;
		unreadable += span->kind == CH_TC_UNREADABLE;
	}
	uint64_t system = statistic(tc, 0), free_expected = statistic(tc, 1) + statistic(tc, 2);
	if (total == system && free_bytes == free_expected && !unreadable)
		return 0;
	// A span that is being split or joined has no block yet, or none any more.
	if (tc->busy && unreadable <= 1 && total <= system) {
		tc->calls.is_seen = true;
		return 0;
	}
	ch_walk_report_structure(tc->walk, 0,
	                         "its spans do not add up (%" PRIu64 " of %" PRIu64
	                         " bytes found, %" PRIu64 " of %" PRIu64
	                         " free, %zu spans unreadable); blocks may be missing",
	                         total, system, free_bytes, free_expected, unreadable);
	return free_expected > free_bytes ? free_expected - free_bytes : 0;
}

// Each central list counts its spans, so a span that the page map has lost is noticed even while
// the page heap is changing. Returns the size of the largest kind that is lost.
static uint64_t check_class_counts(struct ch_tc *tc)
{
	uint64_t counts[CH_TC_MAX_CLASSES] = {0}, largest = 0;
	CH_FOR_EACH (span, &tc->spans) {
		tc->calls.is_seen |= span->idle;
		counts[span->class] += span->kind == CH_TC_SMALL && !span->idle;
	}
	for (unsigned number = 1; number < tc->class_count; number++) {
		const struct ch_tc_class *class = &tc->classes[number];
		uint64_t expected = ch_tc_word(tc, ch_tc_central(tc, number), CH_TC_CENTRAL_SPAN_COUNT);
		uint64_t leeway = class->locked;
		if (counts[number] <= expected + leeway && expected <= counts[number] + leeway)
			continue;
		ch_walk_report_structure(tc->walk, 0,
		                         "found %" PRIu64 " of the %" PRIu64 " spans of %u-byte blocks",
		                         counts[number], expected, class->size);
		largest = CH_MAX(largest, (uint64_t) class->pages << tc->page_shift);
	}
	return largest;
}

static bool covers(const ch_ranges *ranges, const struct ch_tc_span *span)
{
	const struct ch_range *range = ch_ranges_after(ranges, span->start);
	return range && range->start <= span->start && range->end >= span->end;
}

// A small span needs its bytes, for its free list and to prove its count of objects.
static void check_presence(struct ch_tc *tc)
{
	ch_ranges present = {0}, mapped = {0};
	CH_FOR_EACH (segment, &tc->memory->segments) {
		ch_ranges_add(&present, segment->start, segment->start + segment->present);
		ch_ranges_add(&mapped, segment->start, segment->end);
	}
	ch_ranges_normalize(&present);
	ch_ranges_normalize(&mapped);
	uint64_t missing = 0, objects = 0;
	CH_FOR_EACH (span, &tc->spans) {
		objects += tc->classes[span->class].objects + 1;
		if (objects > CH_MAX_BLOCKS || (span->kind == CH_TC_SMALL && !covers(&present, span)) ||
		    (span->kind == CH_TC_LARGE && !ch_ranges_overlap(&mapped, span->start, span->end))) {
			span->kind = CH_TC_UNREADABLE;
			missing += span->end - span->start;
		}
	}
	// The lists of free objects run across spans, so any of them may lead into a missing one.
	tc->walk->lacks_memory |= missing != 0;
	if (missing)
		ch_walk_warn(tc->walk, CH_WARNING_MISSING_MEMORY,
		             "%" PRIu64 " bytes of spans are not in the dump; their blocks are left out",
		             missing);
	CH_ARRAY_RELEASE(&present);
	CH_ARRAY_RELEASE(&mapped);
}

void ch_tc_check_spans(struct ch_tc *tc)
{
	// A record that has been zeroed looks like a large block, so doubt any that is small enough to
	// be one of the spans that are lost.
	uint64_t lost_free = ch_tc_is_salvaged(tc) ? 0 : check_totals(tc);
	uint64_t lost_small = ch_tc_is_salvaged(tc) ? 0 : check_class_counts(tc);
	CH_FOR_EACH (span, &tc->spans)
		if (span->kind == CH_TC_LARGE && span->end - span->start <= CH_MAX(lost_free, lost_small))
			span->kind = CH_TC_UNREADABLE;
	check_presence(tc);
	uint64_t words = 0;
	CH_FOR_EACH (span, &tc->spans) {
		span->first_bit = 64 * words;
		if (span->kind == CH_TC_SMALL)
			words += (tc->classes[span->class].objects + 63) / 64;
	}
	tc->unused_bits = 64 * words;
	tc->unused = ch_alloc(words + 1, sizeof(*tc->unused));
}
