#include "src/engine/type/identify/arrays.h"

#include "src/engine/describe/words.h"
#include "src/engine/type/identify/judge.h"

enum {
	ELEMENTS_SAMPLED = 32
};

bool ch_divides_block(const struct ch_sighting *seen)
{
	uint64_t size = seen->facts->size;
	return ch_index_fit(seen->typer->index, seen->hit, seen->hit->size / size * size) >=
	       CH_FIT_RARE;
}

bool ch_reads_as_array(const struct ch_sighting *seen)
{
	uint64_t size = seen->facts->size, count = seen->hit->size / size;
	// The last ones may only be the allocator's rounding.
	uint64_t slack = CH_MIN(ch_index_slack(seen->typer->index, seen->hit), seen->hit->size / 2);
	uint64_t sure = CH_MAX((seen->hit->size - slack) / size, 2);
	if (count < 2)
		return false;
	struct ch_score first = {0};
	for (uint64_t i = 0; i < CH_MIN(sure, ELEMENTS_SAMPLED); i++) {
		struct ch_score score = ch_judge(seen->typer, seen->target, seen->bytes + i * size, false);
		if (score.bad || score.odd > score.good)
			return false;
		if (i == 1 && first.good >= 2 && score.good >= 2 && !score.odd)
			return true;
		first = i ? first : score;
	}
	// tcmalloc's realloc may give more than was asked for, so only the weaker reading needs this.
	return ch_divides_block(seen);
}

bool ch_has_good_later_element(const struct ch_sighting *seen)
{
	uint64_t size = seen->facts->size, count = CH_MIN(seen->hit->size / size, ELEMENTS_SAMPLED);
	for (uint64_t i = 1; i < count; i++) {
		if (ch_judge(seen->typer, seen->target, seen->bytes + i * size, false).good)
			return true;
	}
	return false;
}

bool ch_is_counted_array(const struct ch_sighting *seen, const struct ch_clues *clues)
{
	const struct ch_type_facts *facts = seen->facts;
	uint64_t room = seen->hit->size / facts->size;
	if (!clues->has_count || seen->hit->offset || room < 2 || clues->count > room ||
	    facts->is_flexible || facts->links_itself ||
	    (!facts->is_library && !facts->is_all_floats &&
	     ch_type_is_prefix(seen->typer, seen->target)))
		return false;
	const uint64_t samples =
	    ch_may_be_implausible(seen->typer, seen->target) ? ELEMENTS_SAMPLED : 0;
	for (uint64_t i = 0; i < CH_MIN(clues->count, samples); i++) {
		const uint8_t *element = seen->bytes + i * facts->size;
		if (!ch_is_plausible(seen->typer, seen->target, element))
			return false;
	}
	return clues->count >= 2 || (ch_divides_block(seen) &&
	                             !ch_index_is_block_of(seen->typer->index, seen->hit, facts->size));
}

bool ch_is_short_array(const struct ch_sighting *seen, const struct ch_clues *clues)
{
	uint64_t size = seen->facts->size;
	if (seen->hit->size < 2 * size || seen->facts->is_flexible || seen->facts->links_itself ||
	    ch_index_fit(seen->typer->index, seen->hit, size) == CH_FIT_EXACT ||
	    !ch_reads_as_array(seen))
		return false;
	return (!clues->is_element && ch_name_is_plural(clues->holder)) ||
	       ch_has_good_later_element(seen);
}
