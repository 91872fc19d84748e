#include "src/engine/type/objects.h"

#include "src/engine/type/dead_ends.h"
#include "src/engine/type/identify/judge.h"
#include "src/engine/type/identify/tags.h"
#include "src/engine/type/identify/validity.h"
#include "src/engine/type/pointers.h"

// No type that a tag or a vtable names is taken to be larger than this.
enum {
	LARGEST_DERIVED = 64 << 10
};

uint64_t ch_room_at(const struct ch_scanner *scanner, const struct ch_hit *hit, uint64_t address)
{
	if (hit->block != CH_NO_BLOCK)
		return hit->start + hit->size - address;
	const struct ch_cut_slab *slab = ch_slab_at(scanner->index->pieces, address);
	if (slab)
		return ch_range_contains(slab->unlisted, address) ? slab->unlisted.end - address : 0;
	const struct ch_range *range = ch_ranges_after(&scanner->roots->memory, address);
	return range && range->start <= address ? range->end - address : 0;
}

bool ch_enter_object(struct ch_scanner *scanner, const struct ch_pointer *pointer, uint32_t kind,
                     const struct ch_hit *hit, struct ch_range extent, uint32_t key)
{
	uint64_t identity = extent.start ^ (uint64_t)key << 47;
	if (scanner->is_among_unreached &&
	    (hit->block == CH_NO_BLOCK || ch_is_settled(scanner, &scanner->graph->entries[hit->block])))
		return false;
	struct ch_map *objects = &scanner->objects[scanner->is_among_unreached];
	ch_vertex vertex = ch_map_get(objects, identity).number;
	if (vertex) {
		ch_add_edge(scanner, pointer, vertex, kind);
		return false;
	}
	vertex = ch_add_vertex(scanner);
	ch_map_at(objects, identity)->number = vertex;
	if (hit->block != CH_NO_BLOCK)
		CH_PUSH(&scanner->objects_in_blocks, (struct ch_object_in_block){vertex, hit->block});
	ch_add_first_edge(scanner, pointer, vertex, kind, CH_READING_UNKNOWN);
	ch_entry(scanner->graph, vertex)->is_firm = false;
	ch_enter(scanner, vertex, hit);
	scanner->source.start = extent.start;
	if (hit->block == CH_NO_BLOCK) {
		scanner->source.extent = extent;
		if (scanner->graph->has_references)
			scanner->source.block = scanner->graph->references.items[pointer->reference].source;
	}
	return true;
}

// A variable with a type of its own is scanned as a root. Millions of blocks may point to one.
static bool is_typed_variable(struct ch_scanner *scanner, uint64_t address)
{
	if (!ch_process_module(scanner->catalog->process, address))
		return false;
	uint64_t known = ch_map_get(&scanner->typed_variables, address).number;
	if (known)
		return known - 1;
	ch_will_change_shared();
	struct ch_variable variable;
	bool is_typed = ch_symbols_variable_at(scanner->catalog->symbols, address, &variable) &&
	                variable.type && !ch_facts_of(scanner, variable.type)->is_bytes;
	ch_map_at(&scanner->typed_variables, address)->number = 1 + is_typed;
	return is_typed;
}

// NULL if the bytes cannot be an object of the type.
static const struct ch_type *dynamic_type(struct ch_typer *typer, const struct ch_type *type,
                                          const uint8_t *bytes, uint64_t room)
{
	if (!ch_facts(typer, type)->is_polymorphic) {
		const struct ch_type *tagged = ch_tagged_type(typer, type, bytes, room);
		return tagged ? tagged : type;
	}
	const struct ch_vtable *vtable = room >= typer->word ? ch_typer_vtable(typer, bytes) : NULL;
	if (!vtable)
		return NULL;
	bool is_whole = vtable->type && !vtable->offset && vtable->type->size &&
	                ch_facts(typer, vtable->type)->size <= room;
	return is_whole ? vtable->type : type;
}

static const struct ch_plan *plan_of_object(struct ch_scanner *scanner, const struct ch_type *type,
                                            const struct ch_hit *hit, struct ch_view *view)
{
	const struct ch_type_facts *facts = ch_facts_of(scanner, type);
	if (!ch_type_is_record(type) || !facts->size || view->address % CH_MIN(facts->alignment, 4))
		return NULL;
	uint64_t room = ch_room_at(scanner, hit, view->address);
	if (room < facts->size ||
	    (hit->block == CH_NO_BLOCK && is_typed_variable(scanner, view->address)))
		return NULL;
	room = CH_MIN(room, CH_MAX(facts->size, LARGEST_DERIVED));
	view->bytes = ch_index_bytes(scanner->index, view->address, room);
	if (!view->bytes)
		view->bytes = ch_index_bytes(scanner->index, view->address, room = facts->size);
	if (view->bytes && type->is_rust) {
		const struct ch_plan *plan = ch_plan_of(scanner->catalog, type);
		return plan->has_types && !ch_validate(&scanner->typer, NULL, type, *view).is_invalid
		           ? plan
		           : NULL;
	}
	const struct ch_type *actual =
	    view->bytes ? dynamic_type(&scanner->typer, type, view->bytes, room) : NULL;
	const struct ch_plan *plan = actual ? ch_plan_of(scanner->catalog, actual) : NULL;
	return plan && plan->has_types && ch_is_plausible(&scanner->typer, actual, view->bytes) ? plan
	                                                                                        : NULL;
}

bool ch_visit_object(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                     const struct ch_type *type, const struct ch_hit *hit, uint64_t address)
{
	struct ch_view view = {address, NULL};
	const struct ch_plan *plan = plan_of_object(scanner, type, hit, &view);
	if (!plan)
		return false;
	struct ch_pointer inferred = *pointer;
	inferred.flags |= CH_FROM_INFERRED;
	struct ch_identity identity =
	    ch_identity_object(&scanner->typer, plan->type, 0, CH_EVIDENCE_POINTER);
	uint64_t offset = pointer->address > address ? pointer->address - address : 0;
	uint32_t kind =
	    pointer->way == CH_WAY_TYPED
	        ? ch_typed_kind(scanner, &inferred, &identity, offset - offset % scanner->word)
	        : ch_plain_kind(scanner, &inferred, pointer->place->rank);
	if (ch_enter_object(scanner, &inferred, kind, hit,
	                    (struct ch_range){address, address + plan->size}, plan->type->id)) {
		scanner->source.type = plan->type;
		ch_scan(scanner,
		        ch_scope_of_vertex(scanner, plan, ch_context_beyond(scanner, pointer->place, false),
		                           NULL),
		        view);
	}
	return true;
}

// Whether one of the pointers that wait above this many units could lead to a block. A number
// that falls inside one does not count.
static bool leads_on(const struct ch_scanner *scanner, enum ch_turn turn, size_t before)
{
	ch_pointer_stack stack = scanner->waiting[turn];
	while (stack.count > before) {
		struct ch_pointer pointer = ch_worklist_pop(scanner, &stack);
		struct ch_hit hit = ch_index_find(scanner->index, pointer.address);
		bool is_idle = hit.block != CH_NO_BLOCK
		                   ? pointer.way == CH_WAY_WORD && hit.offset > 2 * scanner->word
		                   : (pointer.way == CH_WAY_OPAQUE || pointer.way == CH_WAY_WORD) &&
		                         !ch_ranges_contain(&scanner->roots->mappings, pointer.address) &&
		                         !ch_slab_at(scanner->index->pieces, pointer.address);
		if (!is_idle)
			return true;
	}
	return false;
}

bool ch_visit_outside(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                      const struct ch_type *type)
{
	size_t before[CH_TURNS], vertices = scanner->graph->others.count;
	for (size_t turn = 0; turn < CH_TURNS; turn++)
		before[turn] = scanner->waiting[turn].count;
	const struct ch_hit nowhere = {.block = CH_NO_BLOCK};
	bool fits = ch_visit_object(scanner, pointer, type, &nowhere, pointer->address);
	bool is_dead_end = (!fits || scanner->graph->others.count > vertices) &&
	                   !pointer->place->hint && !(pointer->flags & CH_FROM_SPARE) &&
	                   ch_process_module(scanner->catalog->process, pointer->address);
	for (size_t turn = 0; is_dead_end && turn < CH_TURNS; turn++)
		is_dead_end = !leads_on(scanner, turn, before[turn]);
	if (is_dead_end)
		ch_dead_end_add(scanner, pointer->place, pointer->address);
	return fits;
}

struct ch_pointer ch_word_from(struct ch_scanner *scanner, struct ch_scope *scope, ch_vertex source,
                               ch_block block, uint64_t address)
{
	struct ch_pointer pointer = {.address = address,
	                             .place = ch_word_place(scanner, scope),
	                             .source = source,
	                             .way = CH_WAY_WORD,
	                             .flags = ch_entry(scanner->graph, source)->is_behind_word *
	                                      CH_FROM_BEHIND_WORD};
	ch_place_open(scanner, pointer.place);
	scanner->source = (struct ch_source){.vertex = source, .block = block};
	if (scanner->graph->has_references)
		pointer.reference = ch_reference_add(scanner, 0);
	return pointer;
}

void ch_visit_own_part(struct ch_scanner *scanner, const struct ch_hit *hit,
                       const struct ch_identity *part)
{
	struct ch_scope *scope = ch_scope_of_vertex(scanner, NULL, (struct ch_context){0}, NULL);
	struct ch_pointer pointer =
	    ch_word_from(scanner, scope, hit->block, hit->block, hit->start + part->start);
	ch_visit_object(scanner, &pointer, part->type, hit, pointer.address);
}

void ch_visit_tagged_objects(struct ch_scanner *scanner, ch_vertex vertex,
                             const struct ch_root *root)
{
	const struct ch_hit nowhere = {.block = CH_NO_BLOCK};
	struct ch_range rest = {root->view.address, root->view.address + root->size};
	struct ch_run run;
	while (scanner->typer.tagged_bases.count &&
	       ch_memory_next_run(scanner->index->memory, &rest, &run)) {
		for (uint64_t at = -run.address % scanner->word; at < run.size; at += scanner->word) {
			const struct ch_type *type =
			    ch_self_tagged_type(&scanner->typer, run.bytes + at, run.size - at);
			if (!type)
				continue;
			struct ch_pointer pointer = ch_word_from(scanner, ch_scope_of_root(scanner, root),
			                                         vertex, CH_NO_BLOCK, run.address + at);
			ch_visit_object(scanner, &pointer, type, &nowhere, pointer.address);
		}
	}
}
