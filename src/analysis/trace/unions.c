// A member is chosen when an enum beside the union names it, when it reads best over all the unions
// that have the same integer tag, or when it alone reads well. The whole union is scanned as
// untyped words besides, so a wrong or missing choice loses no block.
#include "src/analysis/trace/unions.h"

#include "src/analysis/trace/scan.h"
#include "src/analysis/trace/shapes.h"
#include "src/analysis/types/judge.h"
#include "src/analysis/types/tags.h"
#include "src/analysis/types/words.h"

enum {
	MOST_ALTERNATIVES = 64,
	TAG_VALUES = 1024,
	FEWEST_READINGS = 8,
	ENOUGH_READINGS = 256,
	MOST_MERIT = 12
};

struct alternative {
	const struct ch_member *member;
	const struct ch_plan *plan; // compiled on first use
};

struct union_layout {
	const struct ch_type *holder, *outer;
	uint64_t offset;
	size_t count;
	struct alternative *alternatives;
	const struct ch_member *tag; // of the outer struct, or NULL
	struct ch_poll **polls;      // by the tag's value
};

// How each member has read so far, for one value of the tag.
struct ch_poll {
	unsigned readings;
	struct {
		int64_t merit;
		unsigned doubts; // readings with nothing for the member, or something against it
	} of[];
};

static const struct ch_plan *plan_for(struct ch_tracer *tracer, const struct union_layout *layout,
                                      struct alternative *alternative)
{
	if (!alternative->plan)
		alternative->plan =
		    ch_plan_compile_alternative(tracer, layout->holder, alternative->member);
	return alternative->plan;
}

static unsigned affinity(const char *tag, const struct ch_member *member, const char *common)
{
	const struct ch_type *type = member->type;
	type = type->kind == CH_TYPE_POINTER ? ch_type_target(type) : type;
	unsigned by_name = ch_name_affinity(tag, member->name, common);
	unsigned by_type = ch_type_is_record(type) ? ch_name_affinity(tag, type->bare_name, common) : 0;
	return CH_MAX(by_name, by_type);
}

static struct alternative *choose_by_tag(const struct union_layout *layout, const uint8_t *outer)
{
	struct alternative *best = NULL;
	unsigned best_affinity = 0;
	struct ch_members siblings = ch_type_members(layout->outer);
	CH_FOR_EACH_MEMBER (sibling, siblings) {
		if (sibling->type->kind != CH_TYPE_ENUM || !ch_member_fits(sibling, layout->outer->size))
			continue;
		const char *tag = ch_enumerator_name(sibling->type, ch_member_value(sibling, outer));
		for (size_t i = 0; tag && i < layout->count; i++) {
			unsigned found = affinity(tag, layout->alternatives[i].member,
			                          ch_other_enumerator(sibling->type, tag));
			if (found >= best_affinity)
				best = found > best_affinity ? &layout->alternatives[i] : NULL;
			best_affinity = CH_MAX(best_affinity, found);
		}
	}
	return best;
}

static bool is_void_pointer(const struct ch_type *type)
{
	return type->kind == CH_TYPE_POINTER && ch_type_target(type)->kind == CH_TYPE_VOID;
}

static struct alternative *choose_by_reading(const struct union_layout *layout,
                                             const struct ch_score *scores)
{
	size_t best = 0;
	// Beside a `void *`, a block of the right size is not enough.
	unsigned least_good = 2;
	for (size_t i = 0; i < layout->count; i++) {
		const struct ch_type *type = layout->alternatives[i].member->type;
		least_good = is_void_pointer(type) ? 4 : least_good;
		if (ch_score_compare(scores[i], scores[best]) > 0)
			best = i;
	}
	if (scores[best].bad)
		return NULL;
	bool has_rival = false;
	for (size_t i = 0; i < layout->count; i++) {
		if (layout->alternatives[i].member->type == layout->alternatives[best].member->type)
			continue;
		if (ch_score_compare(scores[best], scores[i]) <= 0)
			return NULL;
		has_rival |= scores[i].good > 0;
	}
	return scores[best].good >= (has_rival ? least_good : 1) ? &layout->alternatives[best] : NULL;
}

static struct ch_poll *poll_for(struct ch_tracer *tracer, const struct union_layout *layout,
                                const uint8_t *bytes)
{
	uint64_t value = TAG_VALUES;
	if (layout->tag)
		value = ch_member_value(layout->tag, bytes - layout->offset);
	else if (layout->polls)
		value = ch_load(bytes, tracer->word) % tracer->word;
	if (value >= TAG_VALUES)
		return NULL;
	if (!layout->polls[value])
		layout->polls[value] = ch_arena_alloc(&tracer->arena, 1,
		                                      sizeof(struct ch_poll) +
		                                          layout->count * sizeof(layout->polls[0]->of[0]));
	return layout->polls[value];
}

// The member that leads by a good part of a point for each reading, leaving one aside.
static struct alternative *leader(const struct union_layout *layout, const struct ch_poll *poll,
                                  const struct alternative *aside)
{
	struct alternative *all = layout->alternatives;
	size_t best = aside == all && layout->count > 1;
	for (size_t i = 0; i < layout->count; i++)
		best = &all[i] != aside && poll->of[i].merit > poll->of[best].merit ? i : best;
	for (size_t i = 0; i < layout->count; i++) {
		if (&all[i] != aside && all[i].member->type != all[best].member->type &&
		    4 * (poll->of[best].merit - poll->of[i].merit) < poll->readings)
			return NULL;
	}
	return &all[best];
}

// A tag bit tells two members apart, so the one that goes with its other value is out.
static struct alternative *choose_by_poll(const struct union_layout *layout,
                                          const struct ch_poll *poll)
{
	struct alternative *chosen = leader(layout, poll, NULL);
	const struct ch_poll *other = layout->polls[poll == layout->polls[0]];
	if (chosen || layout->tag || !other || other->readings < FEWEST_READINGS)
		return chosen;
	return leader(layout, poll, leader(layout, other, NULL));
}

// A tag may stand for no member at all, and leave old pointers in the union.
static bool is_doubtful(const struct union_layout *layout, const struct ch_poll *poll,
                        const struct alternative *chosen)
{
	return layout->tag &&
	       (!chosen || 4 * poll->of[chosen - layout->alternatives].doubts > poll->readings);
}

static struct alternative *choose(struct ch_tracer *tracer, const struct union_layout *layout,
                                  const uint8_t *bytes, bool *is_guess)
{
	struct alternative *chosen =
	    layout->outer ? choose_by_tag(layout, bytes - layout->offset) : NULL;
	if (chosen || !layout->count)
		return chosen;
	struct ch_poll *poll = poll_for(tracer, layout, bytes);
	if (poll && poll->readings >= ENOUGH_READINGS && (chosen = choose_by_poll(layout, poll))) {
		*is_guess = is_doubtful(layout, poll, chosen);
		return chosen;
	}

	uint64_t untagged;
	if (poll && !layout->tag) {
		untagged = ch_load(bytes, tracer->word) / tracer->word * tracer->word;
		bytes = (const uint8_t *)&untagged;
	}
	struct ch_score scores[MOST_ALTERNATIVES];
	for (size_t i = 0; i < layout->count; i++)
		scores[i] = ch_judge(&tracer->typer, layout->alternatives[i].member->type, bytes, true);
	if (!poll)
		return choose_by_reading(layout, scores);
	// Stale bytes can read very well now and then, but only the member in use never reads badly.
	for (size_t i = 0; i < layout->count; i++) {
		int64_t faults = CH_MIN(scores[i].odd + 2 * scores[i].bad, 4);
		poll->of[i].merit += (int64_t)CH_MIN(scores[i].good, MOST_MERIT) - 3 * faults;
		poll->of[i].doubts += faults || !scores[i].good;
	}
	// The earlier ones were chosen without the poll.
	tracer->upsets += ++poll->readings == FEWEST_READINGS;
	chosen = poll->readings >= FEWEST_READINGS ? choose_by_poll(layout, poll) : NULL;
	*is_guess = is_doubtful(layout, poll, chosen);
	return chosen ? chosen : choose_by_reading(layout, scores);
}

static bool may_point_into_heap(const struct ch_tracer *tracer, struct ch_view view, uint64_t size)
{
	for (uint64_t at = 0; at + tracer->word <= size; at += tracer->word) {
		if (ch_index_covers(tracer->index, ch_word_at(tracer, view, at) & tracer->address_mask))
			return true;
	}
	return false;
}

static void scan_union(struct ch_tracer *tracer, struct ch_site *site, struct ch_view view)
{
	const struct union_layout *layout = site->slot->layout;
	if (!may_point_into_heap(tracer, view, site->slot->size))
		return;
	bool is_guess = false;
	struct alternative *chosen = choose(tracer, layout, view.bytes, &is_guess);
	// A block with an inferred type is searched in full before any leak verdict.
	struct ch_source outer = tracer->source;
	if (chosen && outer.type)
		ch_class_of(tracer, outer.block)->is_inferred = true;
	else if (!chosen && site->slot->type->is_cxx)
		ch_scan_undescribed(tracer, site, view);
	else
		ch_scan_untyped(tracer, site, view);
	if (!chosen)
		return;
	ch_site_open(tracer, site);
	tracer->source.is_inferred = true;
	tracer->source.is_spare |= is_guess;
	ch_scan(tracer, ch_scope_for(tracer, plan_for(tracer, layout, chosen), site->place), view);
	tracer->source = outer;
}

static bool has_address_member(const struct union_layout *layout)
{
	for (size_t i = 0; i < layout->count; i++) {
		if (ch_name_has_word(ch_type_name(layout->alternatives[i].member->type), "uintptr intptr"))
			return true;
	}
	return false;
}

void ch_union_compile(struct ch_tracer *tracer, const struct ch_type *holder,
                      const struct ch_type *outer, uint64_t offset, struct ch_slot *slot)
{
	struct ch_members members = ch_type_members(slot->type);
	struct union_layout *layout = CH_ARENA_NEW(&tracer->arena, struct union_layout);
	*layout = (struct union_layout){
	    .holder = slot->type->bare_name[0] || !holder ? slot->type : holder,
	    .outer = outer,
	    .offset = offset,
	    .alternatives = ch_arena_alloc(&tracer->arena, CH_MIN(members.count, MOST_ALTERNATIVES),
	                                   sizeof(struct alternative)),
	};
	CH_FOR_EACH_MEMBER (member, members) {
		if (!member->offset && !member->bit_size && layout->count < MOST_ALTERNATIVES &&
		    ch_facts(&tracer->typer, member->type)->size <= slot->size)
			layout->alternatives[layout->count++].member = member;
	}
	layout->tag = outer ? ch_tag_member(outer) : NULL;
	if (layout->tag) {
		layout->polls = ch_arena_alloc(&tracer->arena, TAG_VALUES, sizeof(*layout->polls));
	} else if (slot->size == tracer->word && has_address_member(layout)) {
		// Pointers that share a word with an integer keep their tag in its low bits.
		struct ch_type_facts *facts = ch_facts(&tracer->typer, slot->type);
		if (!facts->polls)
			facts->polls = ch_arena_alloc(&tracer->arena, tracer->word, sizeof(*facts->polls));
		layout->polls = facts->polls;
	}
	slot->layout = layout;
	slot->rank = CH_RANK_WORD;
	slot->scan = members.count > MOST_ALTERNATIVES ? ch_scan_untyped : scan_union;
}
