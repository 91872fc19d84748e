// Containers that are made of several kinds of blocks. Each block is entered once, so links may
// lead back, and its work is bounded by its size.
#include "src/engine/describe/parts.h"

#include "src/engine/type/in_place.h"
#include "src/engine/type/storage.h"

// What the container itself lists has no block to bound it, so each address counts as this many
// bytes that are scanned again.
enum {
	COST_OF_ADDRESS = 32
};

// What a part inherits. A pointer's `used` points to one, and its `spare` is the part's number.
struct origin {
	uint64_t container, given;
};

// One part that is being scanned.
struct visit {
	struct ch_scanner *scanner;
	struct ch_slot_place *place;
	const struct origin *origin;
	const struct ch_pointer *within; // where its links start; NULL for the container itself
	struct ch_view block;
	uint64_t size, scanned;
	bool has_kept_origin;
	uint8_t variables[CH_PART_VARIABLES][8];
};

static void set(struct visit *visit, enum ch_part_variable variable, uint64_t value)
{
	for (unsigned i = 0; i < 8; i++)
		visit->variables[variable][i] = value >> 8 * i;
}

static uint64_t value_of(const struct visit *visit, const struct ch_formula *formula,
                         uint64_t otherwise)
{
	struct ch_view view = {visit->origin->container, (const uint8_t *)visit->variables};
	return formula ? ch_evaluate(formula, view) : otherwise;
}

static const struct origin *keep(struct ch_scanner *scanner, struct origin origin)
{
	return ch_arena_copy(&scanner->pass_arena, &origin, 1, sizeof(origin));
}

// Where the link lies, so that `why` can give its offset.
static uint64_t address_of_link(const struct visit *visit, const struct ch_formula *formula)
{
	while (formula->operation != CH_OP_LOAD && formula->left)
		formula = formula->left;
	return formula->operation == CH_OP_LOAD ? value_of(visit, formula->left, 0)
	                                        : visit->block.address;
}

static void follow_link(struct visit *visit, const struct ch_series *series, uint64_t address)
{
	struct ch_scanner *scanner = visit->scanner;
	const struct ch_container *layout = visit->place->slot->layout;
	address -= layout->parts[series->target].hook;
	if (!layout->is_pooled && !ch_index_covers(scanner->index, address))
		return;
	if (!visit->within && !visit->has_kept_origin) {
		visit->origin = keep(scanner, *visit->origin);
		visit->has_kept_origin = true;
	}
	const struct origin *origin = visit->origin;
	if (series->given)
		origin =
		    keep(scanner, (struct origin){origin->container, value_of(visit, series->given, 0)});
	struct ch_pointer pointer = {.address = address,
	                             .used = (uintptr_t)origin,
	                             .spare = series->target,
	                             .place = visit->place,
	                             .way = CH_WAY_PART};
	uint64_t from = scanner->graph->has_references ? address_of_link(visit, series->address) : 0;
	if (visit->within)
		ch_follow_within(scanner, visit->within, from, pointer);
	else
		ch_follow(scanner, CH_TURN_OWNING, from, pointer);
}

static void scan_item(struct visit *visit, enum ch_series_kind kind, struct ch_view view)
{
	struct ch_scanner *scanner = visit->scanner;
	struct ch_slot_place *place = visit->place;
	const struct ch_element *element = &place->slot->layout->element;
	if (kind == CH_SERIES_WORDS) {
		ch_scan_words(scanner, visit->within ? ch_own_words(scanner) : place, view, scanner->word);
		return;
	}
	ch_element_scope *scope_of = visit->within ? ch_scope_in_storage : ch_scope_in_place;
	if (kind != CH_SERIES_VALUES && element->key)
		ch_scan_in_role(scanner, scope_of(scanner, place, true), view, CH_ROLE_KEY);
	if (kind != CH_SERIES_KEYS)
		ch_scan_in_role(scanner, scope_of(scanner, place, false),
		                ch_view_at(view, kind == CH_SERIES_ELEMENTS ? element->value_offset : 0),
		                element->key ? CH_ROLE_VALUE : CH_ROLE_NONE);
}

static uint64_t size_of_item(const struct visit *visit, enum ch_series_kind kind)
{
	const struct ch_element *element = &visit->place->slot->layout->element;
	if (kind == CH_SERIES_KEYS || kind == CH_SERIES_VALUES)
		return ch_facts_of(visit->scanner, kind == CH_SERIES_KEYS ? element->key : element->value)
		    ->size;
	return kind == CH_SERIES_WORDS ? visit->scanner->word : element->size;
}

// A block's items lie in it and do not overlap. The container's own may lie anywhere.
static bool take_item(struct visit *visit, enum ch_series_kind kind, uint64_t address)
{
	struct ch_scanner *scanner = visit->scanner;
	uint64_t size = size_of_item(visit, kind), offset = address - visit->block.address;
	if (visit->within) {
		visit->scanned += size;
		if (visit->scanned > visit->size || offset > visit->size - size)
			return false;
		scan_item(visit, kind, ch_view_at(visit->block, offset));
		return true;
	}
	struct ch_view view = {address, ch_index_bytes(scanner->index, address, size)};
	if (!view.bytes || !ch_in_place_begin(scanner, size))
		return false;
	scan_item(visit, kind, view);
	ch_in_place_end(scanner);
	return true;
}

// False if the part contradicts itself.
static bool scan_part(struct visit *visit, const struct ch_container_part *part)
{
	for (size_t i = 0; i < part->series_count; i++) {
		const struct ch_series *series = &part->series[i];
		set(visit, CH_PART_INDEX, 0);
		uint64_t count = value_of(visit, series->count, 1);
		if (count > UINT32_MAX ||
		    (visit->within ? count > CH_MAX(visit->size, UINT8_MAX)
		                   : !ch_may_scan_again(visit->scanner, count * COST_OF_ADDRESS)))
			return false;
		for (uint64_t index = 0; index < count; index++) {
			set(visit, CH_PART_INDEX, index);
			uint64_t address =
			    value_of(visit, series->condition, 1) ? value_of(visit, series->address, 0) : 0;
			if (address && series->kind == CH_SERIES_LINKS)
				follow_link(visit, series, address);
			else if (address && !take_item(visit, series->kind, address))
				return false;
		}
	}
	return true;
}

// Containers that share their blocks share the first, which holds the others. So all go to one
// owner, whichever container comes first. The place adds no step to a path.
static struct ch_slot_place *place_beneath(struct ch_scanner *scanner, struct ch_slot_place *place)
{
	if (!place->beneath) {
		ch_will_change_shared();
		struct ch_slot *slot = ch_arena_copy(scanner->arena, place->slot, 1, sizeof(*slot));
		slot->access = NULL;
		slot->rank = CH_RANK_UNIQUE;
		place->beneath = CH_ARENA_NEW(scanner->arena, struct ch_slot_place);
		*place->beneath = (struct ch_slot_place){
		    .slot = slot, .scope = ch_scope_of_vertex(scanner, NULL, place->context, NULL)};
		ch_place_open(scanner, place->beneath);
	}
	return place->beneath;
}

void ch_reach_part(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                   const struct ch_hit *hit)
{
	const struct ch_container *layout = pointer->place->slot->layout;
	const struct ch_container_part *part = &layout->parts[pointer->spare];
	struct ch_pointer within = *pointer;
	struct visit visit = {.scanner = scanner, .place = pointer->place, .within = &within};
	memcpy(&visit.origin, &pointer->used, sizeof(visit.origin));
	set(&visit, CH_PART_BLOCK, pointer->address);
	set(&visit, CH_PART_GIVEN, visit.origin->given);
	visit.size = value_of(&visit, part->size, 0);
	if (!visit.size || visit.size >> CH_ADDRESS_BITS || !value_of(&visit, part->valid, 1)) {
		ch_follow_untyped_instead(scanner, pointer);
		return;
	}
	uint64_t waste = value_of(&visit, part->waste, 0);
	struct ch_storage storage = {.size = visit.size,
	                             .slack = part->slack,
	                             .waste = waste <= visit.size ? waste : 0,
	                             .name = part->name,
	                             .is_text = !part->series_count,
	                             .is_pooled = layout->is_pooled};
	if (!ch_enter_storage(scanner, pointer, hit, &storage, &visit.block))
		return;
	if (pointer->place->slot->rank != CH_RANK_UNIQUE) {
		within.place = place_beneath(scanner, pointer->place);
		within.source = scanner->source.vertex;
		within.flags = scanner->source.flags;
	}
	if (!scan_part(&visit, part)) {
		ch_container_found(layout, CH_FOUND_CONTRADICTION);
		ch_scan_words(scanner, ch_own_words(scanner), visit.block, visit.size);
	}
}

void ch_scan_parts(struct ch_scanner *scanner, struct ch_slot_place *place, struct ch_view view)
{
	const struct ch_container_part *first = place->slot->layout->parts;
	struct origin origin = {.container = view.address};
	struct visit visit = {.scanner = scanner, .place = place, .origin = &origin, .block = view};
	set(&visit, CH_PART_BLOCK, view.address);
	if (!view.address || !value_of(&visit, first->valid, 1) || !scan_part(&visit, first))
		ch_scan_untyped(scanner, place, view);
}
