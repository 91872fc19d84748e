// Pointers that say exactly what their block holds: Rust's boxes, counted references and slices.
#include "src/engine/describe/targets.h"

#include "src/engine/type/storage.h"

// A weak reference keeps the block, but not the elements in it.
static bool is_dropped(struct ch_scanner *scanner, const struct ch_target_pointer *declared,
                       const struct ch_target *target, const struct ch_hit *hit)
{
	const struct ch_container *head =
	    target->start ? ch_container_of(scanner->catalog, declared->type) : NULL;
	if (!head || !head->others_condition)
		return false;
	struct ch_view view = {hit->start,
	                       ch_index_bytes(scanner->index, hit->start, declared->type->size)};
	return view.bytes && !ch_evaluate(head->others_condition, view);
}

// Its `used` is the pointer's second word.
void ch_reach_target(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                     const struct ch_hit *hit)
{
	struct ch_slot_place *place = pointer->place;
	const struct ch_target_pointer *declared = place->slot->layout->target;
	struct ch_target target = ch_target_of(scanner->catalog, declared, pointer->used);
	enum ch_rank rank = pointer->flags & CH_FROM_SPARE ? CH_RANK_WORD : place->rank;
	if (declared->is_lent && hit->block != CH_NO_BLOCK &&
	    ch_reading_at(scanner, hit->block)->identity.name) {
		ch_add_edge(scanner, pointer, hit->block, ch_plain_kind(scanner, pointer, rank));
		return;
	}
	bool fits = target.size && ch_index_is_block_of(scanner->index, hit, target.size);
	ch_container_found(place->slot->layout, fits ? CH_FOUND_FIT : CH_FOUND_OTHER_SIZE);
	if (!fits) {
		ch_follow_untyped_instead(scanner, pointer);
		return;
	}
	bool is_slice = declared->wide && declared->wide->element;
	if (is_slice && !declared->is_lent &&
	    (declared->wide->is_text || !target.count || is_dropped(scanner, declared, &target, hit))) {
		struct ch_storage text = {.size = target.size, .name = target.name, .is_text = true};
		ch_enter_storage(scanner, pointer, hit, &text, &(struct ch_view){0});
		return;
	}
	struct ch_identity identity = {.name = target.name,
	                               .type = target.type,
	                               .start = target.start,
	                               .count = target.count,
	                               .evidence =
	                                   declared->is_lent ? CH_EVIDENCE_POINTER : CH_EVIDENCE_OWNED};
	ch_arrive(scanner, pointer, hit, ch_plain_kind(scanner, pointer, rank),
	          ch_reading_for(scanner, place, hit, identity, CH_ALL_ELEMENTS));
}

void ch_scan_target(struct ch_scanner *scanner, struct ch_slot_place *place, struct ch_view view)
{
	const struct ch_target_pointer *declared = place->slot->layout->target;
	struct ch_pointer pointer = {
	    .address = ch_word_at(scanner, view, declared->offset) & scanner->address_mask,
	    .used = declared->wide ? ch_word_at(scanner, view, declared->offset + scanner->word) : 0,
	    .place = place,
	    .way = CH_WAY_TARGET};
	if (ch_index_covers(scanner->index, pointer.address))
		ch_follow(scanner, declared->is_lent ? CH_TURN_OPAQUE : CH_TURN_OWNING,
		          view.address + declared->offset, pointer);
}
