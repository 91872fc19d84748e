#include "src/engine/type/polls.h"

#include "src/engine/describe/words.h"
#include "src/engine/type/identify/judge.h"

enum {
	MOST_ALTERNATIVES = 64,
	TAG_VALUES = 1024,
	FEWEST_READINGS = 8,
	ENOUGH_READINGS = 4096, // more would only cost time
	MOST_MERIT = 12,
	MOST_REVERSALS = 2
};

// How each member reads, for one value of the tag.
struct poll {
	const struct ch_union *choices;
	uint64_t value;
	struct poll *sibling; // for the other value of a tag bit, or NULL
	struct ch_choice decided;
	bool was_overruled; // some union was not read as is decided now
	struct ch_choice first_used;
	bool was_used;
	bool has_had_pass;  // and so is decided from a whole one, and not from the unions that wait
	unsigned reversals; // passes that went by one member, and then spoke against it
	unsigned readings;
	struct {
		int64_t merit;
		unsigned doubts; // readings with nothing for the member, or something against it
	} of[];
};

static const struct ch_type *type_of(const struct ch_union *choices, size_t index)
{
	return choices->alternatives[index].member->type;
}

unsigned ch_member_affinity(const char *tag, const struct ch_member *member, const char *common)
{
	const struct ch_type *type = member->type;
	type = type->kind == CH_TYPE_POINTER ? ch_type_target(type) : type;
	unsigned by_name = ch_name_affinity(tag, member->name, common);
	unsigned by_type = ch_type_is_record(type) ? ch_name_affinity(tag, type->bare_name, common) : 0;
	return CH_MAX(by_name, by_type);
}

static bool is_void_pointer(const struct ch_type *type)
{
	return type->kind == CH_TYPE_POINTER && ch_type_target(type)->kind == CH_TYPE_VOID;
}

static int choose_by_reading(const struct ch_union *choices, const struct ch_score *scores)
{
	size_t best = 0;
	// Beside a `void *`, a block of the right size is not enough.
	unsigned least_good = 2;
	for (size_t i = 0; i < choices->count; i++) {
		least_good = is_void_pointer(type_of(choices, i)) ? 4 : least_good;
		if (ch_score_compare(scores[i], scores[best]) > 0)
			best = i;
	}
	if (scores[best].bad)
		return CH_NO_CHOICE;
	bool has_rival = false;
	for (size_t i = 0; i < choices->count; i++) {
		if (type_of(choices, i) == type_of(choices, best))
			continue;
		if (ch_score_compare(scores[best], scores[i]) <= 0)
			return CH_NO_CHOICE;
		has_rival |= scores[i].good > 0;
	}
	return scores[best].good >= (has_rival ? least_good : 1) ? (int)best : CH_NO_CHOICE;
}

// The member whose mean merit beats every other's by 0.25, leaving one aside.
static int leader(const struct poll *poll, int aside)
{
	const struct ch_union *choices = poll->choices;
	int count = choices->count, best = aside == 0 && count > 1;
	for (int i = 0; i < count; i++)
		best = i != aside && poll->of[i].merit > poll->of[best].merit ? i : best;
	for (int i = 0; i < count; i++) {
		if (i != aside && type_of(choices, i) != type_of(choices, best) &&
		    4 * (poll->of[best].merit - poll->of[i].merit) < poll->readings)
			return CH_NO_CHOICE;
	}
	return best;
}

static bool is_named_by_other_tag(const struct poll *poll, int member)
{
	const struct ch_type *type = poll->choices->tag->type;
	if (type->kind != CH_TYPE_ENUM)
		return false;
	struct ch_enumerators tags = ch_type_enumerators(type);
	for (const struct ch_enumerator *tag = tags.items; tag < tags.items + tags.count; tag++) {
		if (tag->value != poll->value &&
		    ch_member_affinity(tag->name, poll->choices->alternatives[member].member,
		                       ch_other_enumerator(type, tag->name)))
			return true;
	}
	return false;
}

static struct ch_choice decide(const struct poll *poll)
{
	// Where each choice leads to the unions that overturn it, the tag says nothing.
	if (poll->readings < FEWEST_READINGS || poll->reversals >= MOST_REVERSALS)
		return (struct ch_choice){CH_NO_CHOICE, poll->choices->tag != NULL};
	int member = leader(poll, CH_NO_CHOICE);
	// A tag bit tells two members apart, so the one that goes with its other value is out.
	if (member == CH_NO_CHOICE && poll->sibling && poll->sibling->readings >= FEWEST_READINGS)
		member = leader(poll, leader(poll->sibling, CH_NO_CHOICE));
	// A tag may stand for no member at all, and leave old pointers in the union.
	bool is_guess = poll->choices->tag &&
	                (member == CH_NO_CHOICE || 4 * poll->of[member].doubts > poll->readings ||
	                 is_named_by_other_tag(poll, member));
	return (struct ch_choice){member, is_guess};
}

static struct poll *poll_at(struct ch_scanner *scanner, const struct ch_union *choices,
                            const struct ch_type *type, uint64_t value)
{
	// Tag bits mean the same wherever the union lies.
	const uint64_t key[] = {type->id, choices->tag && choices->outer ? choices->outer->id : 0,
	                        choices->tag ? choices->offset : 0, value};
	const uint64_t hash = ch_hash_bytes(key, sizeof(key));
	struct poll *poll = ch_map_get(&scanner->polls, hash).pointer;
	if (!poll) {
		ch_will_change_shared();
		poll = ch_map_at(&scanner->polls, hash)->pointer =
		    ch_arena_alloc(scanner->arena, 1, sizeof(*poll) + choices->count * sizeof(poll->of[0]));
		poll->choices = choices;
		poll->value = value;
		poll->decided = decide(poll);
	}
	return poll->choices->count == choices->count ? poll : NULL;
}

static struct poll *poll_for(struct ch_scanner *scanner, const struct ch_slot *slot,
                             const uint8_t *bytes)
{
	const struct ch_union *choices = slot->choices;
	uint64_t value = TAG_VALUES;
	if (choices->tag)
		value = ch_member_value(choices->tag, bytes - choices->offset);
	else if (choices->has_tag_bits)
		value = ch_load(bytes, scanner->word) % scanner->word;
	struct poll *poll = value < TAG_VALUES ? poll_at(scanner, choices, slot->type, value) : NULL;
	if (poll && !choices->tag && !poll->sibling) {
		ch_will_change_shared();
		poll->sibling = poll_at(scanner, choices, slot->type, !value);
	}
	return poll;
}

// Stale bytes can read very well now and then, but only the member in use never reads badly.
static void add_reading(struct poll *poll, const struct ch_score *scores)
{
	ch_will_change_shared();
	for (size_t i = 0; i < poll->choices->count; i++) {
		int64_t faults = CH_MIN(scores[i].odd + 2 * scores[i].bad, 4);
		poll->of[i].merit += (int64_t)CH_MIN(scores[i].good, MOST_MERIT) - 3 * faults;
		poll->of[i].doubts += faults || !scores[i].good;
	}
	if (++poll->readings == ENOUGH_READINGS && poll->decided.member == CH_NO_CHOICE)
		poll->decided = decide(poll);
}

static bool is_same(struct ch_choice a, struct ch_choice b)
{
	return a.member == b.member && a.is_guess == b.is_guess;
}

static void judge_members(struct ch_scanner *scanner, const struct ch_union *choices,
                          const struct poll *poll, const uint8_t *bytes, struct ch_score *scores)
{
	uint64_t untagged;
	if (poll && !choices->tag) {
		untagged = ch_load(bytes, scanner->word) / scanner->word * scanner->word;
		bytes = (const uint8_t *)&untagged;
	}
	scores[0] = (struct ch_score){0};
	for (size_t i = 0; i < choices->count; i++)
		scores[i] = ch_judge(&scanner->typer, type_of(choices, i), bytes, true);
}

static struct ch_choice use(struct poll *poll, struct ch_choice choice)
{
	if (!poll || (poll->was_used && (poll->was_overruled || is_same(poll->first_used, choice))))
		return choice;
	ch_will_change_shared();
	if (poll->was_used)
		poll->was_overruled = true;
	else
		poll->first_used = choice;
	poll->was_used = true;
	return choice;
}

// Of the union at this address, if the whole struct around it is in the dump; or NULL.
static const uint8_t *bytes_in_outer(const struct ch_scanner *scanner,
                                     const struct ch_union *choices, uint64_t address)
{
	const uint8_t *outer =
	    ch_index_bytes(scanner->index, address - choices->offset, choices->outer->size);
	return outer ? outer + choices->offset : NULL;
}

// To read a union before the others with its tag have been seen would cost another pass. Only one
// in a block's own scan can be taken up again.
static bool should_wait(const struct ch_scanner *scanner, const struct poll *poll,
                        const struct ch_union *choices, struct ch_view view)
{
	const struct ch_source *source = &scanner->source;
	return choices->tag && !poll->has_had_pass && poll->decided.member == CH_NO_CHOICE &&
	       source->vertex == source->block && ch_range_contains(source->extent, view.address) &&
	       !ch_range_contains(scanner->options->watched, view.address) &&
	       bytes_in_outer(scanner, choices, view.address) == view.bytes;
}

struct ch_choice ch_choose_by_poll(struct ch_scanner *scanner, const struct ch_slot *slot,
                                   struct ch_view view)
{
	struct poll *poll = poll_for(scanner, slot, view.bytes);
	struct ch_choice choice = poll ? poll->decided : (struct ch_choice){CH_NO_CHOICE, false};
	if (choice.member == CH_NO_CHOICE || poll->readings < ENOUGH_READINGS) {
		struct ch_score scores[MOST_ALTERNATIVES];
		judge_members(scanner, slot->choices, poll, view.bytes, scores);
		if (poll && !scanner->is_among_unreached && poll->readings < ENOUGH_READINGS) {
			const bool waits = should_wait(scanner, poll, slot->choices, view);
			add_reading(poll, scores);
			if (waits)
				return (struct ch_choice){CH_NOT_YET, false};
		}
		if (choice.member == CH_NO_CHOICE)
			choice.member = choose_by_reading(slot->choices, scores);
	}
	return use(poll, choice);
}

struct ch_choice ch_choose_after_waiting(struct ch_scanner *scanner, const struct ch_slot *slot,
                                         struct ch_view *view)
{
	ch_will_change_shared();
	view->bytes = bytes_in_outer(scanner, slot->choices, view->address);
	struct poll *poll = poll_for(scanner, slot, view->bytes);
	if (poll->decided.member == CH_NO_CHOICE)
		poll->decided = decide(poll);
	struct ch_choice choice = poll->decided;
	if (choice.member == CH_NO_CHOICE) {
		struct ch_score scores[MOST_ALTERNATIVES];
		judge_members(scanner, slot->choices, poll, view->bytes, scores);
		choice.member = choose_by_reading(slot->choices, scores);
	}
	return use(poll, choice);
}

bool ch_polls_settle(struct ch_scanner *scanner)
{
	bool has_changed = false;
	struct ch_map_entry *entries = scanner->polls.entries;
	for (size_t i = 0; i < scanner->polls.capacity; i++) {
		struct poll *poll = entries[i].value.pointer;
		if (!poll)
			continue;
		struct ch_choice before = poll->decided;
		poll->reversals += poll->has_had_pass && before.member != CH_NO_CHOICE &&
		                   decide(poll).member != before.member;
		poll->decided = decide(poll);
		if (poll->decided.member == CH_NO_CHOICE)
			has_changed |= poll->was_used && !is_same(before, poll->decided);
		else
			has_changed |= poll->was_used &&
			               (poll->was_overruled || !is_same(poll->first_used, poll->decided));
	}
	return has_changed;
}

void ch_polls_restart(struct ch_scanner *scanner)
{
	for (size_t i = 0; i < scanner->polls.capacity; i++) {
		struct poll *poll = scanner->polls.entries[i].value.pointer;
		if (!poll)
			continue;
		poll->was_used = poll->was_overruled = false;
		poll->has_had_pass = true;
		if (poll->readings < ENOUGH_READINGS) {
			poll->readings = 0;
			memset(poll->of, 0, poll->choices->count * sizeof(poll->of[0]));
		}
	}
}
