// A member is chosen when a description says so, when an enum beside the union names it, when it
// reads best over all the unions that have the same integer tag, or when it alone reads well. A
// block with a union is searched in full before any leak verdict, so a wrong choice loses no block.
#include "src/engine/type/unions.h"

#include "src/engine/type/identify/judge.h"
#include "src/engine/type/variants.h"

enum {
	MOST_ALTERNATIVES = 64,
	TAG_VALUES = 1024,
	MOST_TAG_CHOICES = 1 << 16,
	FEWEST_READINGS = 8,
	ENOUGH_READINGS = 4096, // more would only cost time
	MOST_MERIT = 12,
	NO_CHOICE = -1,
	NOT_YET = -2
};

struct choice {
	int member;
	bool is_guess;
};

// How each member reads, for one value of the tag.
struct poll {
	const struct ch_union *choices;
	uint64_t value;
	struct poll *sibling; // for the other value of a tag bit, or NULL
	struct choice decided;
	bool was_overruled; // some union was not read as is decided now
	struct choice first_used;
	bool was_used;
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

static unsigned affinity(const char *tag, const struct ch_member *member, const char *common)
{
	const struct ch_type *type = member->type;
	type = type->kind == CH_TYPE_POINTER ? ch_type_target(type) : type;
	unsigned by_name = ch_name_affinity(tag, member->name, common);
	unsigned by_type = ch_type_is_record(type) ? ch_name_affinity(tag, type->bare_name, common) : 0;
	return CH_MAX(by_name, by_type);
}

static const char *tag_in(const struct ch_union *choices, const struct ch_member *sibling,
                          const uint8_t *outer)
{
	return sibling->type->kind == CH_TYPE_ENUM && ch_member_fits(sibling, choices->outer->size)
	           ? ch_enumerator_name(sibling->type, ch_member_value(sibling, outer))
	           : NULL;
}

static int named_by_tags(const struct ch_union *choices, const uint8_t *outer)
{
	int best = NO_CHOICE;
	unsigned best_affinity = 0;
	struct ch_members siblings = ch_type_members(choices->outer);
	CH_FOR_EACH_MEMBER (sibling, siblings) {
		const char *tag = tag_in(choices, sibling, outer);
		for (size_t i = 0; tag && i < choices->count; i++) {
			unsigned found = affinity(tag, choices->alternatives[i].member,
			                          ch_other_enumerator(sibling->type, tag));
			if (found >= best_affinity)
				best = found > best_affinity ? (int)i : NO_CHOICE;
			best_affinity = CH_MAX(best_affinity, found);
		}
	}
	return best;
}

// Comparing names is slow, so the answer is kept for each set of tags.
static int choose_by_tag(struct ch_scanner *scanner, const struct ch_union *choices,
                         const uint8_t *outer)
{
	uint64_t key = 0;
	struct ch_members siblings = ch_type_members(choices->outer);
	CH_FOR_EACH_MEMBER (sibling, siblings) {
		const char *tag = tag_in(choices, sibling, outer);
		if (tag)
			key = ch_hash_bytes((uint64_t[]){key, (uintptr_t)choices, (uintptr_t)tag},
			                    3 * sizeof(key));
	}
	if (!key)
		return NO_CHOICE;
	const uint64_t known = ch_map_get(&scanner->tag_choices, key).number;
	if (known)
		return (int)known - 1 + NO_CHOICE;
	const int member = named_by_tags(choices, outer);
	if (scanner->tag_choices.count < MOST_TAG_CHOICES) {
		ch_will_change_shared();
		ch_map_at(&scanner->tag_choices, key)->number = 1 + member - NO_CHOICE;
	}
	return member;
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
		return NO_CHOICE;
	bool has_rival = false;
	for (size_t i = 0; i < choices->count; i++) {
		if (type_of(choices, i) == type_of(choices, best))
			continue;
		if (ch_score_compare(scores[best], scores[i]) <= 0)
			return NO_CHOICE;
		has_rival |= scores[i].good > 0;
	}
	return scores[best].good >= (has_rival ? least_good : 1) ? (int)best : NO_CHOICE;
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
			return NO_CHOICE;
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
		    affinity(tag->name, poll->choices->alternatives[member].member,
		             ch_other_enumerator(type, tag->name)))
			return true;
	}
	return false;
}

static struct choice decide(const struct poll *poll)
{
	if (poll->readings < FEWEST_READINGS)
		return (struct choice){NO_CHOICE, poll->choices->tag != NULL};
	int member = leader(poll, NO_CHOICE);
	// A tag bit tells two members apart, so the one that goes with its other value is out.
	if (member == NO_CHOICE && poll->sibling && poll->sibling->readings >= FEWEST_READINGS)
		member = leader(poll, leader(poll->sibling, NO_CHOICE));
	// A tag may stand for no member at all, and leave old pointers in the union.
	bool is_guess = poll->choices->tag &&
	                (member == NO_CHOICE || 4 * poll->of[member].doubts > poll->readings ||
	                 is_named_by_other_tag(poll, member));
	return (struct choice){member, is_guess};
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
	if (++poll->readings == ENOUGH_READINGS && poll->decided.member == NO_CHOICE)
		poll->decided = decide(poll);
}

static bool is_same(struct choice a, struct choice b)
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

static struct choice use(struct poll *poll, struct choice choice)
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

// To read a union before the others with its tag have been seen would cost another pass. Only one
// in a block's own scan can be taken up again.
static bool should_wait(const struct ch_scanner *scanner, const struct poll *poll,
                        struct ch_view view)
{
	const struct ch_source *source = &scanner->source;
	return poll->choices->tag && poll->decided.member == NO_CHOICE &&
	       source->vertex == source->block && ch_range_contains(source->extent, view.address) &&
	       !ch_range_contains(scanner->options->watched, view.address);
}

static struct choice choose_by_poll(struct ch_scanner *scanner, const struct ch_slot *slot,
                                    struct ch_view view)
{
	struct poll *poll = poll_for(scanner, slot, view.bytes);
	struct choice choice = poll ? poll->decided : (struct choice){NO_CHOICE, false};
	if (choice.member == NO_CHOICE || poll->readings < ENOUGH_READINGS) {
		struct ch_score scores[MOST_ALTERNATIVES];
		judge_members(scanner, slot->choices, poll, view.bytes, scores);
		if (poll && !scanner->is_among_unreached && poll->readings < ENOUGH_READINGS) {
			const bool waits = should_wait(scanner, poll, view);
			add_reading(poll, scores);
			if (waits)
				return (struct choice){NOT_YET, false};
		}
		if (choice.member == NO_CHOICE)
			choice.member = choose_by_reading(slot->choices, scores);
	}
	return use(poll, choice);
}

static struct choice choose(struct ch_scanner *scanner, const struct ch_slot *slot,
                            struct ch_view view, bool *is_declared)
{
	for (const struct ch_slot_case *each = slot->cases; each < slot->cases + slot->case_count;
	     each++) {
		*is_declared =
		    !each->condition || ch_evaluate(each->condition, ch_view_back(view, each->object));
		if (*is_declared)
			return (struct choice){each->alternative, false};
	}
	const struct ch_union *choices = slot->choices;
	int member =
	    choices->outer ? choose_by_tag(scanner, choices, view.bytes - choices->offset) : NO_CHOICE;
	if (member != NO_CHOICE || !choices->count)
		return (struct choice){member, false};
	return choose_by_poll(scanner, slot, view);
}

static bool may_point_into_heap(const struct ch_scanner *scanner, struct ch_view view,
                                uint64_t size)
{
	for (uint64_t at = 0; at + scanner->word <= size; at += scanner->word) {
		if (ch_index_covers(scanner->index, ch_word_at(scanner, view, at) & scanner->address_mask))
			return true;
	}
	return false;
}

static void scan_choice(struct ch_scanner *scanner, struct ch_slot_place *place,
                        struct ch_view view, struct choice choice, bool is_declared)
{
	struct ch_source *source = &scanner->source;
	if (choice.member != NO_CHOICE && source->type && source->vertex == source->block)
		scanner->graph->entries[source->block].is_doubted = true;
	else if (choice.member == NO_CHOICE && place->slot->type->is_cxx)
		ch_scan_undescribed(scanner, place, view);
	else
		ch_scan_untyped(scanner, place, view);
	if (choice.member == NO_CHOICE)
		return;
	uint8_t flags = source->flags;
	source->flags |= CH_FROM_DOUBTED | (is_declared ? 0 : CH_FROM_INFERRED) |
	                 (choice.is_guess ? CH_FROM_SPARE : 0);
	ch_scan_alternative(scanner, place, view, choice.member);
	source->flags = flags;
}

void ch_scan_union(struct ch_scanner *scanner, struct ch_slot_place *place, struct ch_view view)
{
	const struct ch_slot *slot = place->slot;
	// A reference to a local or a static may lead on into the heap.
	if (!slot->choices->variants && !may_point_into_heap(scanner, view, slot->size))
		return;
	if (slot->type->is_rust) {
		ch_scan_rust_union(scanner, place, view);
		return;
	}
	bool is_declared = false;
	struct choice choice = choose(scanner, slot, view, &is_declared);
	if (choice.member == NOT_YET)
		ch_follow(scanner, CH_TURN_BYTES, view.address,
		          (struct ch_pointer){.address = view.address,
		                              .spare = scanner->source.is_past_count,
		                              .place = place,
		                              .way = CH_WAY_POLLED});
	else
		scan_choice(scanner, place, view, choice, is_declared);
}

// Its address is that of the union itself, whose reading has been counted. Its `spare` is whether
// it lies past a count.
void ch_reach_polled(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                     const struct ch_hit *hit)
{
	const struct ch_slot *slot = pointer->place->slot;
	const uint64_t offset = slot->choices->offset;
	const uint8_t *outer =
	    ch_index_bytes(scanner->index, pointer->address - offset, slot->choices->outer->size);
	const struct ch_view view = {pointer->address, outer + offset};
	struct poll *poll = poll_for(scanner, slot, view.bytes);
	ch_will_change_shared();
	if (poll->decided.member == NO_CHOICE)
		poll->decided = decide(poll);
	struct choice choice = poll->decided;
	if (choice.member == NO_CHOICE) {
		struct ch_score scores[MOST_ALTERNATIVES];
		judge_members(scanner, slot->choices, poll, view.bytes, scores);
		choice.member = choose_by_reading(slot->choices, scores);
	}
	ch_enter(scanner, hit->block, hit);
	scanner->source.flags = pointer->flags;
	scanner->source.is_past_count = pointer->spare;
	scan_choice(scanner, pointer->place, view, use(poll, choice), false);
}

bool ch_polls_settle(struct ch_scanner *scanner)
{
	bool has_changed = false;
	struct ch_map_entry *entries = scanner->polls.entries;
	for (size_t i = 0; i < scanner->polls.capacity; i++) {
		struct poll *poll = entries[i].value.pointer;
		if (!poll)
			continue;
		struct choice before = poll->decided;
		poll->decided = decide(poll);
		if (poll->decided.member == NO_CHOICE)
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
		if (poll->readings < ENOUGH_READINGS) {
			poll->readings = 0;
			memset(poll->of, 0, poll->choices->count * sizeof(poll->of[0]));
		}
	}
}
