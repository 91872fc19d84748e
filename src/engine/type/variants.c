// An enum says which variant it holds, and its other bytes hold nothing. A union does not: most are
// a MaybeUninit, whose bytes may be left over from a value that has moved on. So a union waits
// until all typed pointers have been followed, and is read as a member only if that is valid and
// owns blocks that nothing else does.
#include "src/engine/type/variants.h"

#include "src/engine/type/identify/validity.h"

void ch_scan_alternative(struct ch_scanner *scanner, struct ch_slot_place *place,
                         struct ch_view view, size_t member)
{
	const struct ch_plan *plan =
	    ch_alternative_plan(scanner->catalog, place->slot->choices, member);
	if (!plan->count)
		return;
	bool is_last = place->inner && place->inner->plan == plan;
	ch_scan(scanner, is_last ? place->inner : ch_scope_inside(scanner, place, plan), view);
}

void ch_scan_rust_union(struct ch_scanner *scanner, struct ch_slot_place *place,
                        struct ch_view view)
{
	const struct ch_slot *slot = place->slot;
	const struct ch_variants *variants = slot->choices->variants;
	size_t member = variants ? ch_variant_in_use(variants, view.bytes) : CH_NO_VARIANT;
	for (size_t i = 0; i < slot->case_count && member == CH_NO_VARIANT; i++) {
		const struct ch_slot_case *each = &slot->cases[i];
		if (!each->condition || ch_evaluate(each->condition, ch_view_back(view, each->object)))
			member = each->alternative;
	}
	if (member != CH_NO_VARIANT) {
		ch_scan_alternative(scanner, place, view, member);
		return;
	}
	ch_scan_untyped(scanner, place, view);
	if (!variants && view.address)
		ch_follow(
		    scanner, CH_TURN_SPARE, view.address,
		    (struct ch_pointer){.address = view.address, .place = place, .way = CH_WAY_UNION});
}

// Its address is that of the union itself.
void ch_reach_union(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                    const struct ch_hit *hit)
{
	// It reads the entries of the blocks that the union leads to.
	ch_will_change_shared();
	const struct ch_slot *slot = pointer->place->slot;
	struct ch_view view = {pointer->address,
	                       ch_index_bytes(scanner->index, pointer->address, slot->size)};
	size_t found = CH_NO_VARIANT;
	for (size_t i = 0; view.bytes && i < slot->choices->count; i++) {
		struct ch_validity validity = ch_validate(
		    &scanner->typer, scanner->graph, slot->choices->alternatives[i].member->type, view);
		if (validity.is_invalid || !validity.owned)
			continue;
		if (found != CH_NO_VARIANT)
			return;
		found = i;
	}
	if (found == CH_NO_VARIANT)
		return;
	scanner->source = (struct ch_source){.vertex = pointer->source, .block = hit->block};
	if (hit->block != CH_NO_BLOCK)
		ch_enter(scanner, pointer->source, hit);
	scanner->source.flags = (pointer->flags & ~CH_FROM_FIRM) | CH_FROM_INFERRED | CH_FROM_DOUBTED;
	ch_scan_alternative(scanner, pointer->place, view, found);
}
