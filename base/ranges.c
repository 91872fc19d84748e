#include "base/ranges.h"

void ch_ranges_add(ch_ranges *ranges, uint64_t start, uint64_t end)
{
	if (start < end)
		CH_PUSH(ranges, (struct ch_range){start, end});
}

static int by_start(const void *left, const void *right)
{
	const struct ch_range *a = left, *b = right;
	return CH_COMPARE(a->start, b->start);
}

void ch_ranges_normalize(ch_ranges *ranges)
{
	CH_SORT(ranges, by_start);
	size_t kept = 0;
	CH_FOR_EACH (range, ranges) {
		if (kept && range->start <= ranges->items[kept - 1].end)
			ranges->items[kept - 1].end = CH_MAX(ranges->items[kept - 1].end, range->end);
		else
			ranges->items[kept++] = *range;
	}
	ranges->count = kept;
}

const struct ch_range *ch_ranges_after(const ch_ranges *ranges, uint64_t address)
{
	size_t low = 0, high = ranges->count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (ranges->items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low < ranges->count ? &ranges->items[low] : NULL;
}

bool ch_ranges_contain(const ch_ranges *ranges, uint64_t address)
{
	const struct ch_range *range = ch_ranges_after(ranges, address);
	return range && range->start <= address;
}

bool ch_ranges_overlap(const ch_ranges *ranges, uint64_t start, uint64_t end)
{
	const struct ch_range *range = ch_ranges_after(ranges, start);
	return range && range->start < end;
}

bool ch_ranges_next_gap(const ch_ranges *ranges, struct ch_range *rest, struct ch_range *gap)
{
	while (rest->start < rest->end) {
		const struct ch_range *next = ch_ranges_after(ranges, rest->start);
		if (next && next->start <= rest->start) {
			rest->start = next->end;
			continue;
		}
		*gap = (struct ch_range){rest->start, next ? CH_MIN(next->start, rest->end) : rest->end};
		rest->start = gap->end;
		return true;
	}
	return false;
}
