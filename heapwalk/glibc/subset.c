// A depth-first search that takes the likely items first, so that a good answer comes early and
// bounds the rest.
#include "heapwalk/glibc/subset.h"

enum {
	MOST_STEPS = 1 << 24
};

// The sizes of the items from one place on.
struct rest {
	uint64_t total, least, most;
};

struct search {
	struct ch_subset_item *items;
	size_t count, likely_count;
	size_t *order;     // the likely items, then the others, each by address
	struct rest *rest; // for each place in `order`, and one more
	size_t *taken;     // places in `order`, ascending
	size_t depth, likely_depth;
	uint64_t bytes;
	size_t *votes; // for each item, how many of the best answers hold it
	size_t answers, best_likely;
	uint64_t steps;
};

static struct ch_range extent_at(const struct search *search, size_t place)
{
	return search->items[search->order[place]].extent;
}

static uint64_t size_at(const struct search *search, size_t place)
{
	return extent_at(search, place).end - extent_at(search, place).start;
}

static bool overlaps_taken(const struct search *search, size_t place)
{
	struct ch_range extent = extent_at(search, place);
	if (search->depth) {
		struct ch_range last = extent_at(search, search->taken[search->depth - 1]);
		if (last.start < extent.end && extent.start < last.end)
			return true;
	}
	size_t low = 0, high = search->likely_depth;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (extent_at(search, search->taken[middle]).end <= extent.start)
			low = middle + 1;
		else
			high = middle;
	}
	return low < search->likely_depth && extent_at(search, search->taken[low]).start < extent.end;
}

static void record_answer(struct search *search)
{
	if (search->likely_depth > search->best_likely) {
		search->best_likely = search->likely_depth;
		search->answers = 0;
		for (size_t i = 0; i < search->count; i++)
			search->votes[i] = 0;
	}
	search->answers++;
	for (size_t i = 0; i < search->depth; i++)
		search->votes[search->order[search->taken[i]]]++;
	search->steps += search->depth;
}

static bool can_add_up(const struct rest *rest, size_t count, uint64_t bytes)
{
	return count ? bytes / count >= rest->least && bytes / count <= rest->most : !bytes;
}

// Whether the items from this place on could complete an answer as good as the best.
static bool has_hope(const struct search *search, size_t place, struct ch_tally wanted)
{
	size_t missing = wanted.count - search->depth;
	size_t likely_left = search->likely_count - CH_MIN(place, search->likely_count);
	const struct rest *rest = &search->rest[place];
	uint64_t bytes = wanted.bytes - search->bytes;
	if (!missing || search->count - place < missing || rest->total < bytes)
		return false;
	size_t spare = search->count - place - missing;
	return can_add_up(rest, missing, bytes) && can_add_up(rest, spare, rest->total - bytes) &&
	       search->likely_depth + CH_MIN(likely_left, missing) >= search->best_likely;
}

// False if it ran out of steps.
static bool explore(struct search *search, struct ch_tally wanted)
{
	for (size_t place = 0; search->steps++ < MOST_STEPS; place++) {
		if (!has_hope(search, place, wanted)) {
			if (!search->depth)
				return true;
			place = search->taken[--search->depth];
			search->likely_depth -= place < search->likely_count;
			search->bytes -= size_at(search, place);
		} else if (size_at(search, place) <= wanted.bytes - search->bytes &&
		           !overlaps_taken(search, place)) {
			search->taken[search->depth++] = place;
			search->likely_depth += place < search->likely_count;
			search->bytes += size_at(search, place);
			if (search->depth == wanted.count && search->bytes == wanted.bytes &&
			    search->likely_depth >= search->best_likely)
				record_answer(search);
		}
	}
	return false;
}

enum ch_subset_result ch_subset_choose(struct ch_subset_item *items, size_t count,
                                       struct ch_tally wanted)
{
	CH_AUTO_FREE size_t *order = ch_alloc(count, sizeof(*order));
	CH_AUTO_FREE size_t *taken = ch_alloc(count, sizeof(*taken));
	CH_AUTO_FREE size_t *votes = ch_alloc(count, sizeof(*votes));
	CH_AUTO_FREE struct rest *rest = ch_alloc(count + 1, sizeof(*rest));
	struct search search = {.items = items,
	                        .count = count,
	                        .order = order,
	                        .rest = rest,
	                        .taken = taken,
	                        .votes = votes};
	for (size_t i = 0; i < count; i++)
		search.likely_count += items[i].is_likely;
	for (size_t i = 0, likely = 0, other = search.likely_count; i < count; i++)
		order[items[i].is_likely ? likely++ : other++] = i;
	rest[count].least = UINT64_MAX;
	for (size_t place = count; place-- > 0;) {
		uint64_t size = size_at(&search, place);
		struct rest after = rest[place + 1];
		rest[place] =
		    (struct rest){after.total + size, CH_MIN(after.least, size), CH_MAX(after.most, size)};
	}

	size_t answers = explore(&search, wanted) ? search.answers : 0;
	for (size_t i = 0; i < count; i++)
		items[i].is_chosen = answers && votes[i] == answers;
	return answers > 1 ? CH_SUBSET_SEVERAL : answers ? CH_SUBSET_ONE : CH_SUBSET_NONE;
}
