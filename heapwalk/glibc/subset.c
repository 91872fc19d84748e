// A depth-first search that takes the likely items first, so that a good answer comes early and
// bounds the rest.
#include "heapwalk/glibc/subset.h"

enum {
	MOST_STEPS = 1 << 24
};

struct search {
	struct ch_subset_item *items;
	size_t count, likely_count;
	size_t *order;        // the likely items, then the others, each by address
	uint64_t *bytes_from; // the total size of the items from each place in `order` on
	size_t *taken;        // places in `order`, ascending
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

static bool overlaps_taken(struct search *search, size_t place)
{
	struct ch_range extent = extent_at(search, place);
	if (search->depth) {
		struct ch_range last = extent_at(search, search->taken[search->depth - 1]);
		if (last.start < extent.end && extent.start < last.end)
			return true;
	}
	for (size_t i = 0; place >= search->likely_count && i < search->likely_depth; i++) {
		struct ch_range other = extent_at(search, search->taken[i]);
		search->steps++;
		if (other.start < extent.end && extent.start < other.end)
			return true;
	}
	return false;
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

// Whether the items from this place on could complete an answer as good as the best.
static bool has_hope(const struct search *search, size_t place, struct ch_tally wanted)
{
	size_t missing = wanted.count - search->depth;
	size_t likely_left = search->likely_count - CH_MIN(place, search->likely_count);
	return missing && search->count - place >= missing &&
	       search->bytes_from[place] >= wanted.bytes - search->bytes &&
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
	CH_AUTO_FREE uint64_t *bytes_from = ch_alloc(count + 1, sizeof(*bytes_from));
	struct search search = {.items = items,
	                        .count = count,
	                        .order = order,
	                        .bytes_from = bytes_from,
	                        .taken = taken,
	                        .votes = votes};
	for (size_t i = 0; i < count; i++)
		search.likely_count += items[i].is_likely;
	for (size_t i = 0, likely = 0, other = search.likely_count; i < count; i++)
		order[items[i].is_likely ? likely++ : other++] = i;
	for (size_t place = count; place-- > 0;) {
		if (__builtin_add_overflow(bytes_from[place + 1], size_at(&search, place),
		                           &bytes_from[place]))
			bytes_from[place] = UINT64_MAX;
	}

	size_t answers = explore(&search, wanted) ? search.answers : 0;
	for (size_t i = 0; i < count; i++)
		items[i].is_chosen = answers && votes[i] == answers;
	return answers > 1 ? CH_SUBSET_SEVERAL : answers ? CH_SUBSET_ONE : CH_SUBSET_NONE;
}
