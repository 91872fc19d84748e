// The fields of a span move from one build to the next. A small span's class says how many pages
// and objects it has, so the right layout is the one under which the records say the same.
#include "heapwalk/google_tcmalloc/free_list.h"

#include <inttypes.h>

enum {
	WITNESSES_PER_CLASS = 4,
	SHORT_COUNT_BITS = 6,
	COUNTERS = 16, // three of 16 bits, after the links
	FIRST_FIELD = 24,
	LAST_STATE = 48,
	MOST_BITMAP_BITS = 256,
	LEAKED_SPANS = 2,                        // on purpose, at the start
	MOST_SPANS_PER_CALL = CH_GTC_MOST_BATCH, // each object of a batch may empty one
};

typedef CH_ARRAY(const struct ch_gtc_span *) witnesses;

// A full span agrees with almost any layout, so each class gives some that are on a list too.
static witnesses choose_witnesses(const struct ch_gtc *gtc)
{
	witnesses chosen = {0};
	uint8_t counts[CH_GTC_MOST_CLASSES][2] = {0};
	CH_FOR_EACH (span, &gtc->spans) {
		if (span->kind != CH_GTC_SMALL)
			continue;
		uint64_t next = ch_load(span->bytes, CH_GTC_WORD);
		// A span keeps its links when it leaves a list.
		bool is_last_on_list = ch_range_contains(gtc->central, next) &&
		                       ch_gtc_word(gtc, next + CH_GTC_WORD) == span->record;
		uint8_t *count = &counts[span->class][is_last_on_list];
		if (*count < WITNESSES_PER_CLASS) {
			++*count;
			CH_PUSH(&chosen, span);
		}
	}
	return chosen;
}

static uint64_t short_count(const struct ch_gtc_span_layout *layout, const struct ch_gtc_span *span)
{
	uint64_t word = ch_load(span->bytes + layout->pages, CH_GTC_WORD);
	return ch_gtc_low_bits(word >> layout->pages_shift, SHORT_COUNT_BITS);
}

// A few may be damaged, or in the middle of a change.
static bool is_proof(size_t agreeing, size_t all)
{
	return agreeing && agreeing >= all - all / 16;
}

static bool find_page_count(struct ch_gtc *gtc, const witnesses *spans)
{
	struct ch_gtc_span_layout layout = gtc->layout;
	size_t best = 0;
	for (layout.pages = FIRST_FIELD; layout.pages < CH_GTC_LEAST_SPAN_BYTES;
	     layout.pages += CH_GTC_WORD) {
		// It has a word of its own, or it follows the first page and some flags.
		bool shares = layout.pages == layout.first_page;
		unsigned last = shares ? 64 - SHORT_COUNT_BITS : 0;
		for (layout.pages_shift = shares ? CH_GTC_ADDRESS_BITS - gtc->page_shift : 0;
		     layout.pages_shift <= last; layout.pages_shift++) {
			size_t agreeing = 0;
			CH_FOR_EACH (span, spans)
				agreeing += short_count(&layout, *span) == gtc->classes[(*span)->class].pages;
			if (agreeing > best) {
				best = agreeing;
				gtc->layout = layout;
			}
		}
	}
	return is_proof(best, spans->count);
}

struct score {
	size_t sound, readable;
};

static struct score score_free_lists(const struct ch_gtc *gtc,
                                     const struct ch_gtc_span_layout *layout,
                                     const witnesses *spans)
{
	struct score score = {0};
	CH_FOR_EACH (span, spans) {
		struct ch_gtc_free_list list;
		if (gtc->classes[(*span)->class].objects == 1)
			continue;
		ch_gtc_read_free_list(gtc, layout, *span, &list);
		score.sound += list.state == CH_GTC_LIST_SOUND;
		score.readable += list.state != CH_GTC_LIST_MISSING;
	}
	return score;
}

static bool find_free_lists(struct ch_gtc *gtc, const witnesses *spans)
{
	struct ch_gtc_span_layout layout = gtc->layout;
	struct score best = {0};
	for (unsigned is_count_first = 0; is_count_first < 2; is_count_first++) {
		layout.allocated = COUNTERS + (is_count_first ? 0 : 4);
		layout.embedded = COUNTERS + (is_count_first ? 2 : 0);
		layout.chain = layout.embedded + 2;
		for (layout.state = FIRST_FIELD; layout.state <= LAST_STATE; layout.state += CH_GTC_WORD) {
			for (layout.bitmap_bits = 64; layout.bitmap_bits <= MOST_BITMAP_BITS;
			     layout.bitmap_bits += 64) {
				struct score score = score_free_lists(gtc, &layout, spans);
				if (score.sound > best.sound) {
					best = score;
					gtc->layout = layout;
				}
			}
		}
	}
	return is_proof(best.sound, best.readable);
}

bool ch_gtc_find_span_layout(struct ch_gtc *gtc)
{
	witnesses spans = choose_witnesses(gtc);
	bool is_proved = find_page_count(gtc, &spans) && find_free_lists(gtc, &spans);
	CH_ARRAY_RELEASE(&spans);
	return is_proved;
}

// 0 if the record and the class disagree. A count that is too large for six bits lies in the union.
static uint64_t count_pages(const struct ch_gtc *gtc, const struct ch_gtc_span *span)
{
	const struct ch_gtc_span_layout *layout = &gtc->layout;
	uint64_t pages = short_count(layout, span);
	if (span->kind == CH_GTC_SMALL)
		return pages == gtc->classes[span->class].pages ? pages : 0;
	if (!layout->pages_shift)
		pages = ch_load(span->bytes + layout->pages, CH_GTC_WORD);
	return pages ? pages : ch_gtc_word(gtc, span->record + layout->state);
}

// Outside the heap's mappings there are only guarded pages, each of which is a mapping by itself.
static uint64_t end_of_mapping(const struct ch_gtc *gtc, uint64_t address)
{
	const struct ch_range *range = ch_ranges_after(&gtc->heap, address);
	if (range && range->start <= address)
		return range->end;
	const struct ch_segment *segment = ch_memory_segment(gtc->memory, address);
	return segment && !ch_ranges_contain(&gtc->metadata, address) ? segment->end : address;
}

static void measure(struct ch_gtc *gtc, struct ch_gtc_span *span, uint64_t next)
{
	uint64_t room =
	    (CH_MIN(next, end_of_mapping(gtc, span->start)) - span->start) >> gtc->page_shift;
	uint64_t pages = span->kind == CH_GTC_DOUBTFUL ? 0 : count_pages(gtc, span);
	if (pages && pages <= room) {
		span->end = span->start + (pages << gtc->page_shift);
		if (span->kind == CH_GTC_LARGE) {
			span->block = (struct ch_range){span->start, span->end};
			return;
		}
		span->first_bit = gtc->object_bits;
		gtc->object_bits += (gtc->classes[span->class].objects + 63) & ~63U;
		return;
	}
	// A span that is on its way back to the page heap loses its class first.
	bool is_changing = span->kind == CH_GTC_DOUBTFUL && !span->class && ch_gtc_excuse(gtc);
	span->kind = CH_GTC_DOUBTFUL;
	span->end = span->start + (room << gtc->page_shift);
	if (!is_changing)
		ch_walk_report_structure(gtc->walk, span->record,
		                         "the span at %#" PRIx64 " does not fit its class or its "
		                         "neighbours, so its blocks are left out",
		                         span->start);
}

// Pages that no span covers count as free, which is true only if every span was found.
static void check_count(struct ch_gtc *gtc)
{
	uint64_t found = gtc->spans.count, expected = 0;
	bool is_known = ch_gtc_nearest_count(gtc, found, LEAKED_SPANS, &expected);
	uint64_t leeway = MOST_SPANS_PER_CALL * (gtc->calls.threads.count + 1);
	if (expected == found || (is_known && expected <= found + leeway &&
	                          found <= expected + leeway && ch_gtc_excuse(gtc)))
		return;
	gtc->lacks_spans = true;
	if (is_known)
		ch_walk_report_structure(gtc->walk, 0,
		                         "the page map leads to %" PRIu64 " spans, but %" PRIu64
		                         " are in use; the blocks of the others are left out",
		                         found, expected);
	else
		ch_walk_warn_unreadable(gtc->walk,
		                        "its count of spans cannot be read, so blocks may be missing");
}

void ch_gtc_measure_spans(struct ch_gtc *gtc)
{
	for (size_t i = 0; i < gtc->spans.count; i++)
		measure(gtc, &gtc->spans.items[i],
		        i + 1 < gtc->spans.count ? gtc->spans.items[i + 1].start : UINT64_MAX);
	gtc->cached = ch_alloc(gtc->object_bits / 64 + 1, sizeof(*gtc->cached));
	check_count(gtc);
}
