#include "src/engine/type/class_fit.h"

#include "src/engine/type/identify/embedding.h"
#include "src/engine/type/identify/judge.h"

enum {
	LARGEST = 64 << 10,
	MOST_SLACK = 512,
	MOST_CANDIDATES = 256,
	// Fields that would hardly read so by chance. Among many structs, some one is likely to fit.
	LEAST_GOOD_IN_ALL = 12,
	LEAST_GOOD_EACH = 3,
	LEAST_GOOD_OF_MEMBER = 1,
	FEW_CANDIDATES = 3,
	LEAST_GOOD_AMONG_MANY = 6,
	FEWEST_WORDS_AMONG_MANY = 6
};

// Pointers to a struct that lead to a block of another size, or into one that it cannot be part of.
static unsigned count_misfits(struct ch_scanner *scanner, const struct ch_type *type,
                              const uint8_t *bytes)
{
	unsigned count = 0;
	struct ch_members members = ch_type_members(type);
	CH_FOR_EACH_MEMBER (member, members) {
		if (member->type->kind != CH_TYPE_POINTER || !ch_member_fits(member, type->size))
			continue;
		const struct ch_type *target = ch_type_target(member->type);
		const struct ch_type_facts *facts = ch_facts_of(scanner, target);
		struct ch_hit hit = ch_index_find(scanner->index, ch_member_value(member, bytes));
		if (hit.block == CH_NO_BLOCK || target->kind != CH_TYPE_STRUCT || !facts->size ||
		    facts->is_flexible || facts->is_link || facts->is_polymorphic ||
		    ch_type_is_prefix(&scanner->typer, target))
			continue;
		bool is_embedded = hit.offset && hit.offset % scanner->word == 0 &&
		                   ch_embeddings_of(&scanner->typer, target).count > 1;
		count += !is_embedded && !ch_index_is_block_of(scanner->index, &hit, facts->size);
	}
	return count;
}

// A pointer past the end of the struct shows that the block holds something longer.
static struct ch_score judge_sample(struct ch_scanner *scanner, ch_block block,
                                    const struct ch_type *type)
{
	struct ch_hit hit = ch_index_block(scanner->index, block);
	const uint8_t *bytes = ch_index_bytes(scanner->index, hit.start, hit.size);
	if (!bytes || !ch_index_is_block_of(scanner->index, &hit, type->size))
		return (struct ch_score){.bad = 1};
	struct ch_score score = ch_judge(&scanner->typer, type, bytes, true);
	score.odd += 2 * count_misfits(scanner, type, bytes);
	for (uint64_t at = ch_align_up(type->size, scanner->word); at + scanner->word <= hit.size;
	     at += scanner->word)
		score.odd +=
		    ch_index_starting_at(scanner->index, ch_load(bytes + at, scanner->word)) != CH_NO_BLOCK;
	return score;
}

// A few blocks may have a field that was never initialised.
static bool allows(struct ch_scanner *scanner, const struct ch_samples *samples,
                   const struct ch_type *type, unsigned *good)
{
	unsigned doubtful = 0;
	*good = 0;
	for (unsigned i = 0; i < samples->count && 4 * doubtful <= samples->count; i++) {
		struct ch_score score = judge_sample(scanner, samples->blocks[i], type);
		doubtful += 8 * (score.odd + 2 * score.bad) > score.good;
		*good += score.good;
	}
	return 4 * doubtful <= samples->count;
}

bool ch_samples_allow(struct ch_scanner *scanner, const struct ch_samples *samples,
                      const struct ch_type *type)
{
	unsigned good;
	return allows(scanner, samples, type, &good);
}

static const struct ch_type *best_fit(struct ch_scanner *scanner, const struct ch_samples *samples,
                                      bool is_of_member)
{
	struct ch_hit hit = ch_index_block(scanner->index, samples->blocks[0]);
	uint64_t slack = CH_MIN(ch_index_slack(scanner->index, &hit), MOST_SLACK);
	if (hit.size > LARGEST)
		return NULL;
	struct ch_types types = ch_symbols_structs_of_size(
	    scanner->catalog->symbols, hit.size - CH_MIN(slack, hit.size), hit.size, MOST_CANDIDATES);
	if (!is_of_member && types.count > FEW_CANDIDATES &&
	    hit.size < FEWEST_WORDS_AMONG_MANY * scanner->word)
		types.count = 0;
	const struct ch_type *best = NULL;
	unsigned most = 0, second = 0;
	for (size_t i = 0; i < types.count; i++) {
		unsigned good;
		if (!allows(scanner, samples, types.items[i], &good))
			continue;
		second = CH_MAX(second, CH_MIN(good, most));
		best = good > most ? types.items[i] : best;
		most = CH_MAX(most, good);
	}
	free((void *)types.items);
	// Bytes and `void *` allow anything, but explain little.
	bool is_alone = 2 * second <= most;
	unsigned each = types.count <= FEW_CANDIDATES ? LEAST_GOOD_EACH : LEAST_GOOD_AMONG_MANY;
	if (is_of_member)
		each = types.count <= FEW_CANDIDATES ? LEAST_GOOD_OF_MEMBER : LEAST_GOOD_EACH;
	return is_alone && most >= CH_MAX(each * samples->count, LEAST_GOOD_IN_ALL) ? best : NULL;
}

const struct ch_type *ch_fit_samples(struct ch_scanner *scanner, const struct ch_samples *samples)
{
	return best_fit(scanner, samples, false);
}

const struct ch_type *ch_fit_all_samples(struct ch_scanner *scanner,
                                         const struct ch_samples *samples)
{
	return best_fit(scanner, samples, true);
}
