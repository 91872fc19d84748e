#include "symbols/util/spans.h"

#include "base/sort.h"

enum {
	MAX_OVERLAPS = 4096
};

void ch_spans_add(ch_spans *spans, uint64_t start, uint64_t end, const void *item)
{
	struct ch_span span = {.start = start, .end = end, .item = item};
	if (start < end)
		CH_PUSH(spans, span);
}

void ch_spans_sort(ch_spans *spans)
{
	ch_sort_by_key(spans->items, spans->count, sizeof(*spans->items),
	               offsetof(struct ch_span, start));
	// Searches run backwards, so of those with one start, the first added comes last.
	for (size_t first = 0, end = 0; first < spans->count; first = end) {
		while (end < spans->count && spans->items[end].start == spans->items[first].start)
			end++;
		for (size_t low = first, high = end - 1; low < high; low++, high--) {
			struct ch_span span = spans->items[low];
			spans->items[low] = spans->items[high];
			spans->items[high] = span;
		}
	}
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
