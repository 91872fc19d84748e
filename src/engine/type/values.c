// Containers of one value, whose presence or type only the running program knows.
#include "src/engine/type/identify/dynamic.h"
#include "src/engine/type/in_place.h"
#include "src/engine/type/objects.h"
#include "src/engine/type/precedents.h"
#include "src/engine/type/storage.h"

// Where the address lies in the slot, with the bytes from there on that the description allows.
static bool find_inside(const struct ch_slot_place *place, struct ch_view view,
                        const struct ch_formula *address, struct ch_view *inside, uint64_t *room)
{
	const struct ch_slot *slot = place->slot;
	uint64_t offset = ch_evaluate(address, view) - view.address;
	if (offset >= slot->size)
		return false;
	*inside = ch_view_at(view, offset);
	*room =
	    slot->layout->room ? CH_MIN(slot->layout->room, slot->size - offset) : slot->size - offset;
	return true;
}

static void scan_value(struct ch_scanner *scanner, struct ch_slot_place *place,
                       const struct ch_type *type, struct ch_view view, uint64_t room)
{
	if (!ch_in_place_begin(scanner, room)) {
		ch_scan_words(scanner, place, view, room);
		return;
	}
	ch_scan_value(scanner, place, type, view, room);
	ch_in_place_end(scanner);
}

void ch_scan_in_place(struct ch_scanner *scanner, struct ch_slot_place *place, struct ch_view view)
{
	const struct ch_container *layout = place->slot->layout;
	const struct ch_type *type =
	    layout->argument ? ch_type_argument(place->slot->type, ch_evaluate(layout->argument, view))
	                     : layout->element.value;
	struct ch_view value;
	uint64_t room;
	if (find_inside(place, view, layout->addresses[0], &value, &room))
		scan_value(scanner, place, type, value, room);
	else
		ch_scan_untyped(scanner, place, view);
}

// Its `used` is the address of the user's object, if that lies inside the block.
void ch_reach_polymorphic(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                          const struct ch_hit *hit)
{
	struct ch_slot_place *place = pointer->place;
	if (hit->block == CH_NO_BLOCK || hit->offset) {
		ch_follow_untyped_instead(scanner, pointer);
		return;
	}
	bool is_new = !scanner->graph->entries[hit->block].arrival;
	// What a weak pointer leads to may be destroyed, which its vtable does not tell.
	bool has_precedents = is_new && place->rank <= CH_RANK_SHARED;
	if (has_precedents && ch_follow_precedent(scanner, pointer, hit))
		return;
	struct ch_identity identity =
	    is_new ? CH_UNKNOWN : ch_reading_at(scanner, hit->block)->identity;
	uint32_t reading = CH_READING_UNKNOWN;
	if (identity.evidence != CH_EVIDENCE_VTABLE || scanner->has_long_hints ||
	    !scanner->graph->entries[hit->block].is_confirmed) {
		identity = ch_identify_alone(&scanner->typer, hit);
		reading = ch_reading_for(scanner, place, hit, identity, CH_ALL_ELEMENTS);
	}
	if (identity.evidence != CH_EVIDENCE_VTABLE) {
		ch_follow_untyped_instead(scanner, pointer);
		return;
	}
	uint32_t kind = ch_plain_kind(scanner, pointer,
	                              pointer->flags & CH_FROM_SPARE ? CH_RANK_WORD : place->rank);
	if (has_precedents && !ch_is_destroyed(&scanner->typer, &identity))
		ch_set_precedent(scanner, pointer, hit, kind, reading);
	ch_arrive(scanner, pointer, hit, kind, reading);
	if (!identity.type && pointer->used)
		ch_visit_object(scanner, pointer, place->target, hit, pointer->used);
}

void ch_scan_polymorphic(struct ch_scanner *scanner, struct ch_slot_place *place,
                         struct ch_view view)
{
	const struct ch_container *layout = place->slot->layout;
	uint64_t address = ch_evaluate(layout->addresses[0], view), room;
	uint64_t object = layout->object.type ? ch_word_at(scanner, view, layout->object.offset) : 0;
	struct ch_view inside;
	if (address && find_inside(place, view, layout->addresses[0], &inside, &room)) {
		const struct ch_vtable *vtable =
		    room >= scanner->word ? ch_typer_vtable(&scanner->typer, inside.bytes) : NULL;
		scan_value(scanner, place, vtable ? vtable->type : NULL, inside, room);
		return;
	}
	// No control block is smaller than this, so make_shared's object needs no look-up of its own.
	bool is_inside = address && object - address <= 2 * scanner->word;
	if (address)
		ch_follow(scanner, place->slot->rank == CH_RANK_REFERENCE ? CH_TURN_TYPED : CH_TURN_OWNING,
		          view.address + ch_first_offset(layout->addresses[0]),
		          (struct ch_pointer){.address = address,
		                              .used = is_inside ? object : 0,
		                              .place = place,
		                              .way = CH_WAY_POLYMORPHIC});
	if (!object || is_inside)
		return;
	ch_place_open(scanner, place);
	if (place->target->kind == CH_TYPE_VOID)
		ch_follow_word(scanner, place, view.address + layout->object.offset, object);
	else
		ch_follow_pointer(scanner, place, view.address + layout->object.offset, object);
}

// Its `used` is the stored type.
void ch_reach_stored(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                     const struct ch_hit *hit)
{
	const struct ch_type *type;
	memcpy(&type, &pointer->used, sizeof(type));
	if (!ch_index_is_block_of(scanner->index, hit, ch_facts_of(scanner, type)->size)) {
		ch_follow_untyped_instead(scanner, pointer);
		return;
	}
	struct ch_identity identity = ch_identity_object(&scanner->typer, type, 0, CH_EVIDENCE_OWNED);
	uint32_t reading = ch_reading_for(scanner, pointer->place, hit, identity, CH_ALL_ELEMENTS);
	ch_arrive(scanner, pointer, hit, ch_plain_kind(scanner, pointer, pointer->place->rank),
	          reading);
}

struct stored {
	const struct ch_type *type;
	bool is_inside;
};

static const struct stored *stored_by(struct ch_scanner *scanner, uint64_t manager)
{
	struct stored *stored = ch_map_get(&scanner->managers, manager).pointer;
	if (stored)
		return stored;
	ch_will_change_shared();
	stored = ch_map_at(&scanner->managers, manager)->pointer =
	    CH_ARENA_NEW(scanner->arena, struct stored);
	const struct ch_type *class = ch_symbols_function_class(scanner->catalog->symbols, manager);
	if (class)
		stored->type = ch_stored_type(scanner->catalog, class, &stored->is_inside);
	return stored;
}

void ch_scan_erased(struct ch_scanner *scanner, struct ch_slot_place *place, struct ch_view view)
{
	const struct ch_container *layout = place->slot->layout;
	uint64_t manager = ch_evaluate(layout->manager, view), room;
	struct ch_view storage;
	if (!manager)
		return;
	if (!find_inside(place, view, layout->addresses[0], &storage, &room) || room < scanner->word) {
		ch_scan_untyped(scanner, place, view);
		return;
	}
	const struct stored *stored = stored_by(scanner, manager);
	uint64_t size = stored->type ? ch_facts_of(scanner, stored->type)->size : 0;
	if (stored->is_inside || !size)
		scan_value(scanner, place, stored->type, storage, room);
	else
		ch_follow(scanner, CH_TURN_OWNING, storage.address,
		          (struct ch_pointer){.address = ch_word_at(scanner, storage, 0),
		                              .used = (uintptr_t)stored->type,
		                              .place = place,
		                              .way = CH_WAY_STORED});
	// DWARF does not say outright whether a type is trivially copyable, so allow for the other.
	if (size && size <= room)
		ch_scan_words(scanner, place, storage,
		              stored->is_inside ? scanner->word : CH_MAX(size, scanner->word));
}
