#include "src/query/ranking.h"

static bool is_before(struct ch_ranked a, struct ch_ranked b)
{
	return a.figure != b.figure ? a.figure > b.figure : a.block < b.block;
}

static int compare(const void *left, const void *right)
{
	const struct ch_ranked *a = left, *b = right;
	return is_before(*b, *a) - is_before(*a, *b);
}

static void swap(struct ch_ranked *a, struct ch_ranked *b)
{
	struct ch_ranked kept = *a;
	*a = *b;
	*b = kept;
}

// Quickselect: leaves the items that belong before `place` before it. The pivots are pseudo-random,
// since a heap's sizes often lie in order.
static void split_at(struct ch_ranked *items, size_t low, size_t high, size_t place)
{
	for (uint64_t random = high; low < place && place < high;) {
		random = random * 6364136223846793005 + 1442695040888963407;
		swap(&items[low + ((random >> 32) * (high - low) >> 32)], &items[high - 1]);
		struct ch_ranked pivot = items[high - 1];
		size_t middle = low;
		for (size_t i = low; i < high - 1; i++) {
			if (is_before(items[i], pivot))
				swap(&items[i], &items[middle++]);
		}
		swap(&items[middle], &items[high - 1]);
		if (middle < place)
			low = middle + 1;
		else
			high = middle;
	}
}

void ch_ranking_sort_page(ch_ranking *ranking, size_t first, size_t count)
{
	if (first >= ranking->count)
		return;
	size_t end = first + CH_MIN(count, ranking->count - first);
	split_at(ranking->items, 0, ranking->count, end);
	split_at(ranking->items, 0, end, first);
	qsort(ranking->items + first, end - first, sizeof(*ranking->items), compare);
}
