#include "src/engine/type/storage.h"

#include "src/engine/describe/element_plan.h"
#include "src/engine/describe/targets.h"
#include "src/engine/type/deferred.h"
#include "src/engine/type/described_pools.h"
#include "src/engine/type/in_place.h"
#include "src/engine/type/objects.h"
#include "src/engine/type/pool_clues.h"
#include "src/engine/type/slabs.h"

static bool may_own_text(const struct ch_container *layout)
{
	const struct ch_target_pointer *target = layout->target;
	return target ? target->wide && target->wide->is_text && !target->is_lent
	              : layout->element.is_text;
}

static void list_string(void *scanner, uint64_t type, uint64_t address)
{
	struct ch_typed_value string = {.address = address};
	memcpy(&string.type, &type, sizeof(string.type));
	CH_PUSH(&((struct ch_scanner *)scanner)->typing->strings, string);
}

void ch_scan_shape(struct ch_scanner *scanner, struct ch_slot_place *place, struct ch_view view)
{
	static ch_slot_scanner *const shapes[] = {
	    [CH_SHAPE_BUFFER] = ch_scan_buffer,
	    [CH_SHAPE_NODES] = ch_scan_nodes,
	    [CH_SHAPE_SEGMENTS] = ch_scan_segments,
	    [CH_SHAPE_VALUE] = ch_scan_in_place,
	    [CH_SHAPE_POLYMORPHIC] = ch_scan_polymorphic,
	    [CH_SHAPE_ERASED] = ch_scan_erased,
	    [CH_SHAPE_PARTS] = ch_scan_parts,
	    [CH_SHAPE_TARGET] = ch_scan_target,
	    [CH_SHAPE_POOL] = ch_scan_pool,
	};
	const struct ch_container *layout = place->slot->layout;
	if (!layout->shape || (layout->condition && !ch_evaluate(layout->condition, view)))
		return;
	if (scanner->options->keeps_strings && view.address && may_own_text(layout))
		ch_have_effect((struct ch_effect){list_string, scanner->leader,
		                                  (uintptr_t)place->slot->type, view.address});
	if (layout->valid && !ch_evaluate(layout->valid, view))
		ch_scan_untyped(scanner, place, view);
	else
		shapes[layout->shape](scanner, place, view);
}

static bool is_block_for(const struct ch_scanner *scanner, const struct ch_hit *hit,
                         const struct ch_storage *storage)
{
	return ch_index_is_block_of(scanner->index, hit, storage->size) ||
	       (storage->slack &&
	        ch_index_is_block_of(scanner->index, hit, storage->size + storage->slack));
}

static bool holds_bytes(struct ch_scanner *scanner, const struct ch_container *layout, ch_name name)
{
	return layout && (name == layout->storage_name || layout->parts) && layout->element.value &&
	       ch_plan_of(scanner->catalog, layout->element.value)->has_bytes;
}

static uint32_t reading_of(struct ch_scanner *scanner, struct ch_slot_place *place,
                           const struct ch_storage *storage)
{
	const struct ch_reading *last = scanner->readings.items[place->last_type];
	if (last->is_storage && last->identity.name == storage->name)
		return place->last_type;
	struct ch_reading reading = {
	    .identity = {.name = storage->name,
	                 .evidence = storage->is_guessed ? CH_EVIDENCE_SHAPE : CH_EVIDENCE_OWNED},
	    .is_storage = true,
	    .is_guessed_text = storage->is_guessed_text,
	    .is_raw = !storage->is_guessed && place->slot->layout->element.size == 1,
	    .has_bytes =
	        !storage->is_guessed && holds_bytes(scanner, place->slot->layout, storage->name),
	};
	return ch_reading_add_in(scanner, place, &reading);
}

static bool enter_pooled(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                         const struct ch_hit *hit, const struct ch_storage *storage,
                         struct ch_view *view)
{
	if (ch_reach_slab_as_storage(scanner, pointer, hit, storage->size))
		return false;
	ch_follow_untyped_instead(scanner, pointer);
	if (storage->is_pooled && hit->block == CH_NO_BLOCK)
		ch_note_object_in_mapping(scanner,
		                          (struct ch_range){view->address, view->address + storage->size});
	else if (storage->is_pooled && hit->offset)
		ch_note_pool_clue(scanner, hit, CH_CLUE_OBJECT);
	if (!storage->is_pooled || storage->is_text ||
	    ch_room_at(scanner, hit, view->address) < storage->size ||
	    !ch_may_scan_again(scanner, storage->size))
		return false;
	view->bytes = ch_index_bytes(scanner->index, view->address, storage->size);
	return view->bytes &&
	       ch_enter_object(scanner, pointer, ch_plain_kind(scanner, pointer, pointer->place->rank),
	                       hit, (struct ch_range){view->address, view->address + storage->size}, 0);
}

// True if the block has this reading from now on, and is not yet scanned by it.
static bool add_edge(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                     const struct ch_hit *hit, uint32_t kind, uint32_t reading)
{
	struct ch_vertex_entry *entry = &scanner->graph->entries[hit->block];
	if (entry->arrival) {
		ch_add_edge(scanner, pointer, hit->block, kind);
		return !ch_is_settled(scanner, entry) && ch_propose(scanner, hit->block, reading);
	}
	uint32_t verdict = ch_verdict_of(scanner, hit->block);
	if (verdict && verdict != reading) {
		ch_arrive(scanner, pointer, hit, kind, CH_READING_UNKNOWN);
		return ch_propose(scanner, hit->block, reading);
	}
	ch_add_first_edge(scanner, pointer, hit->block, kind, reading);
	entry->is_confirmed = true;
	return true;
}

bool ch_enter_any_storage(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                          const struct ch_hit *hit, const struct ch_storage *storage,
                          struct ch_view *view)
{
	*view = (struct ch_view){pointer->address, NULL};
	bool fits = is_block_for(scanner, hit, storage);
	ch_container_found(pointer->place->slot->layout,
	                   fits || storage->is_pooled ? CH_FOUND_FIT : CH_FOUND_OTHER_SIZE);
	if (!fits)
		return enter_pooled(scanner, pointer, hit, storage, view);
	struct ch_slot_place *place = pointer->place;
	enum ch_rank rank = storage->is_guessed              ? CH_RANK_OPAQUE
	                    : pointer->flags & CH_FROM_SPARE ? CH_RANK_WORD
	                                                     : place->rank;
	uint32_t kind = ch_plain_kind(scanner, pointer, rank);
	if (!add_edge(scanner, pointer, hit, kind, reading_of(scanner, place, storage)))
		return false;
	if (ch_is_plain_case(scanner, pointer) && rank <= CH_RANK_SHARED &&
	    ch_may_fill_cache(!place->usual.name)) {
		place->usual.name = storage->name;
		place->usual.kind = kind;
		place->usual.arrival = ch_arrival_for(scanner, kind, reading_of(scanner, place, storage));
	}
	if (storage->waste)
		ch_set_waste(scanner, hit->block, storage->waste);
	if (storage->is_text)
		return false;
	ch_enter(scanner, hit->block, hit);
	view->bytes = ch_index_bytes(scanner->index, pointer->address, storage->size);
	if (!view->bytes)
		ch_scan_range(scanner, ch_own_words(scanner), hit->start, hit->start + hit->size);
	return view->bytes;
}

struct ch_scope *ch_scope_in_place(struct ch_scanner *scanner, struct ch_slot_place *container,
                                   bool is_key)
{
	if (!container->in_place[is_key])
		container->in_place[is_key] = ch_scope_of_elements(
		    scanner, container, ch_element_plan(scanner->catalog, container->slot->layout, is_key),
		    is_key ? "[key]" : "[]");
	return container->in_place[is_key];
}

struct ch_scope *ch_scope_in_storage(struct ch_scanner *scanner, struct ch_slot_place *container,
                                     bool is_key)
{
	if (!container->contents[is_key]) {
		ch_will_change_shared();
		const struct ch_plan *plan =
		    ch_element_plan(scanner->catalog, container->slot->layout, is_key);
		container->contents[is_key] = ch_scope_of_vertex(
		    scanner, plan, ch_context_beyond(scanner, container, plan->has_unnamed),
		    is_key ? "[key]" : "[]");
	}
	return container->contents[is_key];
}

void ch_scan_elements_of(struct ch_scanner *scanner, struct ch_slot_place *container,
                         struct ch_view view, uint64_t count)
{
	const struct ch_element *element = &container->slot->layout->element;
	if (!element->value) {
		ch_scan_words(scanner, ch_own_words(scanner), view, count * element->size);
		return;
	}
	struct ch_scope *values = ch_scope_in_storage(scanner, container, false);
	if (!element->key) {
		ch_scan_elements(scanner, values, view, count, false);
		return;
	}
	struct ch_scope *keys = ch_scope_in_storage(scanner, container, true);
	for (; count; count--, view = ch_view_at(view, element->size)) {
		ch_scan_in_role(scanner, keys, view, CH_ROLE_KEY);
		ch_scan_in_role(scanner, values, ch_view_at(view, element->value_offset), CH_ROLE_VALUE);
	}
}

void ch_scan_contents(struct ch_scanner *scanner, struct ch_slot_place *container,
                      struct ch_view view, uint64_t count)
{
	if (container->slot->layout->shape != CH_SHAPE_NODES || !ch_defer_node(scanner, container))
		ch_scan_elements_of(scanner, container, view, count);
}
