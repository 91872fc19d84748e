#include "symbols/spans.h"

enum {
	MAX_OVERLAPS = 4096
};

void ch_spans_add(ch_spans *spans, uint64_t start, uint64_t end, const void *item)
{
	struct ch_span span = {.start = start, .end = end, .item = item, .order = spans->count};
	if (start < end)
		CH_PUSH(spans, span);
}

// Searches run backwards, so the first added comes last.
static int compare_spans(const void *left, const void *right)
{
	const struct ch_span *a = left, *b = right;
	return a->start != b->start ? CH_COMPARE(a->start, b->start) : CH_COMPARE(b->order, a->order);
}

void ch_spans_sort(ch_spans *spans)
{
	CH_SORT(spans, compare_spans);
	uint64_t reach = 0;
	CH_FOR_EACH (span, spans)
		span->reach = reach = CH_MAX(reach, span->end);
}

const struct ch_span *ch_spans_floor(const ch_spans *spans, uint64_t address)
{
	size_t low = 0, high = spans->count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (spans->items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &spans->items[low - 1] : NULL;
}

const struct ch_span *ch_spans_find(const ch_spans *spans, uint64_t address)
{
	const struct ch_span *span = ch_spans_floor(spans, address);
	for (unsigned steps = 0; span && span->reach > address && steps < MAX_OVERLAPS; steps++) {
		if (span->end > address)
			return span;
		span--; // an earlier span gave this one its reach
	}
	return NULL;
}

const struct ch_span *ch_spans_twin(const ch_spans *spans, const struct ch_span *span)
{
	return span > spans->items && span[-1].start == span->start ? span - 1 : NULL;
}
