// A member is chosen when a description says so, when an enum beside the union names it, when it
// reads best over all the unions that have the same integer tag, or when it alone reads well. A
// block with a union is searched in full before any leak verdict, so a wrong choice loses no block.
#include "src/engine/type/polls.h"
#include "src/engine/type/variants.h"

enum {
	MOST_TAG_CHOICES = 1 << 16
};

static const char *tag_in(const struct ch_union *choices, const struct ch_member *sibling,
                          const uint8_t *outer)
{
	return sibling->type->kind == CH_TYPE_ENUM && ch_member_fits(sibling, choices->outer->size)
	           ? ch_enumerator_name(sibling->type, ch_member_value(sibling, outer))
	           : NULL;
}

static int named_by_tags(const struct ch_union *choices, const uint8_t *outer)
{
	int best = CH_NO_CHOICE;
	unsigned best_affinity = 0;
	struct ch_members siblings = ch_type_members(choices->outer);
	CH_FOR_EACH_MEMBER (sibling, siblings) {
		const char *tag = tag_in(choices, sibling, outer);
		for (size_t i = 0; tag && i < choices->count; i++) {
			unsigned found = ch_member_affinity(tag, choices->alternatives[i].member,
			                                    ch_other_enumerator(sibling->type, tag));
			if (found >= best_affinity)
				best = found > best_affinity ? (int)i : CH_NO_CHOICE;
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
		return CH_NO_CHOICE;
	const uint64_t known = ch_map_get(&scanner->tag_choices, key).number;
	if (known)
		return (int)known - 1 + CH_NO_CHOICE;
	const int member = named_by_tags(choices, outer);
	if (scanner->tag_choices.count < MOST_TAG_CHOICES) {
		ch_will_change_shared();
		ch_map_at(&scanner->tag_choices, key)->number = 1 + member - CH_NO_CHOICE;
	}
	return member;
}

static struct ch_choice choose(struct ch_scanner *scanner, const struct ch_slot *slot,
                               struct ch_view view, bool *is_declared)
{
	for (const struct ch_slot_case *each = slot->cases; each < slot->cases + slot->case_count;
	     each++) {
		*is_declared =
		    !each->condition || ch_evaluate(each->condition, ch_view_back(view, each->object));
		if (*is_declared)
			return (struct ch_choice){each->alternative, false};
	}
	const struct ch_union *choices = slot->choices;
	int member = choices->outer ? choose_by_tag(scanner, choices, view.bytes - choices->offset)
	                            : CH_NO_CHOICE;
	if (member != CH_NO_CHOICE || !choices->count)
		return (struct ch_choice){member, false};
	return ch_choose_by_poll(scanner, slot, view);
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
                        struct ch_view view, struct ch_choice choice, bool is_declared)
{
	struct ch_source *source = &scanner->source;
	if (choice.member != CH_NO_CHOICE && source->type && source->vertex == source->block)
		scanner->graph->entries[source->block].is_doubted = true;
	else if (choice.member == CH_NO_CHOICE && place->slot->type->is_cxx)
		ch_scan_undescribed(scanner, place, view);
	else
		ch_scan_untyped(scanner, place, view);
	if (choice.member == CH_NO_CHOICE)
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
	struct ch_choice choice = choose(scanner, slot, view, &is_declared);
	if (choice.member == CH_NOT_YET)
		ch_follow(scanner, CH_TURN_PUT_OFF, view.address,
		          (struct ch_pointer){.address = view.address,
		                              .spare = scanner->source.is_past_count,
		                              .place = place,
		                              .way = CH_WAY_POLLED});
	else
		scan_choice(scanner, place, view, choice, is_declared);
}

// Its address is that of the union itself. Its `spare` is whether it lies past a count.
void ch_reach_polled(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                     const struct ch_hit *hit)
{
	struct ch_view view = {pointer->address, NULL};
	const struct ch_choice choice = ch_choose_after_waiting(scanner, pointer->place->slot, &view);
	ch_enter(scanner, hit->block, hit);
	scanner->source.flags = pointer->flags;
	scanner->source.is_past_count = pointer->spare;
	scan_choice(scanner, pointer->place, view, choice, false);
}
