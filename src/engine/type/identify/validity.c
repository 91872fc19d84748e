#include "src/engine/type/identify/validity.h"

#include "src/engine/describe/parts.h"
#include "src/engine/describe/targets.h"

enum {
	MOST_STEPS = 2048,
	MOST_HOPS = 2,
	FIRST_PAGE = 4096 // an empty buffer has its alignment for an address
};

struct check {
	struct ch_typer *typer;
	const struct ch_graph *graph;
	struct ch_validity result;
	unsigned steps, depth, hops;
};

static void check_value(struct check *check, const struct ch_type *type, struct ch_view view);

static bool require(struct check *check, bool holds)
{
	check->result.is_invalid |= !holds;
	return holds;
}

static bool is_free_for(const struct check *check, ch_block block, ch_name name, bool is_shared)
{
	const struct ch_graph *graph = check->graph;
	if (!graph || check->hops || !graph->entries[block].arrival)
		return true;
	const struct ch_block_type *held = &graph->types.items[ch_arrival_of(graph, block).type];
	return !held->is_certain ||
	       (held->name == name && (is_shared || graph->entries[block].is_unreached));
}

static bool check_block(struct check *check, const struct ch_container *layout, uint64_t address,
                        struct ch_target block, uint64_t slack)
{
	const struct ch_index *index = check->typer->index;
	struct ch_hit hit = ch_index_find(index, address);
	bool fits = ch_index_is_block_of(index, &hit, block.size) ||
	            ch_index_is_block_of(index, &hit, block.size + slack);
	if (!require(check, fits && is_free_for(check, hit.block, block.name,
	                                        layout->holding != CH_HOLDS_ALONE)))
		return false;
	check->result.owned += !check->hops;
	return true;
}

static void check_beyond(struct check *check, const struct ch_type *type, uint64_t address)
{
	if (!type || check->hops == MOST_HOPS)
		return;
	struct ch_view view = {address, ch_index_bytes(check->typer->index, address, type->size)};
	check->hops++;
	if (view.bytes)
		check_value(check, type, view);
	check->hops--;
}

static void check_buffer(struct check *check, const struct ch_container *layout,
                         struct ch_view view)
{
	if (!layout->length || !layout->capacity || layout->header)
		return;
	uint64_t start = ch_evaluate(layout->addresses[0], view);
	uint64_t length = ch_evaluate(layout->length, view);
	uint64_t capacity = ch_evaluate(layout->capacity, view);
	struct ch_target block = {.name = layout->storage_name};
	if (!require(check, length <= capacity &&
	                        !__builtin_mul_overflow(capacity, layout->element.size, &block.size)))
		return;
	if (!capacity) {
		require(check, start && start <= FIRST_PAGE && !(start & (start - 1)));
		return;
	}
	bool is_inside = start - view.address < FIRST_PAGE &&
	                 ch_index_starting_at(check->typer->index, start) == CH_NO_BLOCK;
	if (!is_inside && check_block(check, layout, start, block, layout->slack) && length &&
	    !layout->first && !layout->control && !layout->element.key)
		check_beyond(check, layout->element.value, start);
}

// Only the blocks that the container itself links to.
static void check_parts(struct check *check, const struct ch_container *layout, uint64_t container)
{
	const struct ch_container_part *first = layout->parts;
	for (size_t i = 0; container && i < first->series_count; i++) {
		const struct ch_series *series = &first->series[i];
		uint64_t variables[CH_PART_VARIABLES] = {[CH_PART_BLOCK] = container};
		struct ch_view view = {container, (const uint8_t *)variables};
		if (series->kind != CH_SERIES_LINKS ||
		    (series->condition && !ch_evaluate(series->condition, view)))
			continue;
		const struct ch_container_part *part = &layout->parts[series->target];
		uint64_t address = ch_evaluate(series->address, view);
		variables[CH_PART_GIVEN] = series->given ? ch_evaluate(series->given, view) : 0;
		variables[CH_PART_BLOCK] = address - part->hook;
		struct ch_target block = {.name = part->name, .size = ch_evaluate(part->size, view)};
		if (address)
			check_block(check, layout, address - part->hook, block, part->slack);
	}
}

static void check_target(struct check *check, const struct ch_container *layout,
                         struct ch_view view)
{
	const struct ch_target_pointer *pointer = layout->target;
	unsigned word = check->typer->word;
	uint64_t address = ch_load(view.bytes + pointer->offset, word);
	uint64_t second = pointer->wide ? ch_load(view.bytes + pointer->offset + word, word) : 0;
	// A weak reference to nothing has all bits set.
	if (pointer->is_lent ||
	    (layout->holding == CH_HOLDS_BORROWED && address == (word == 8 ? UINT64_MAX : UINT32_MAX)))
		return;
	struct ch_target target = ch_target_of(check->typer->catalog, pointer, second);
	if (!target.size)
		require(check, target.name && address && address <= FIRST_PAGE);
	else if (check_block(check, layout, address, target, 0) && (!target.start || target.count))
		check_beyond(check, target.type, address + target.start);
}

static void check_record(struct check *check, const struct ch_type *type, struct ch_view view)
{
	const struct ch_container *layout = ch_container_of(check->typer->catalog, type);
	const struct ch_variants *variants = ch_type_variants(type);
	struct ch_members members = ch_type_members(type);
	if (variants) {
		size_t member = ch_variant_in_use(variants, view.bytes);
		if (require(check, member != CH_NO_VARIANT))
			check_value(check, members.items[member].type, view);
	} else if (layout && layout->shape == CH_SHAPE_BUFFER) {
		check_buffer(check, layout, view);
	} else if (layout && layout->shape == CH_SHAPE_PARTS) {
		check_parts(check, layout, view.address);
	} else if (layout && layout->shape == CH_SHAPE_TARGET) {
		check_target(check, layout, view);
	} else if (type->kind == CH_TYPE_STRUCT &&
	           (!layout || (layout->others_condition && layout->others == CH_OTHERS_MEMBERS &&
	                        ch_evaluate(layout->others_condition, view)))) {
		CH_FOR_EACH_MEMBER (member, members) {
			if (ch_member_fits(member, type->size) && !member->bit_size)
				check_value(check, member->type, ch_view_at(view, member->offset));
		}
	}
}

static void check_scalar(struct check *check, const struct ch_type *type, uint64_t value)
{
	const struct ch_typer *typer = check->typer;
	if (type->kind == CH_TYPE_BOOL)
		require(check, value <= 1);
	else if (type->kind == CH_TYPE_ENUM)
		require(check, ch_enumerator_name(type, value));
	else if (type->kind == CH_TYPE_POINTER && type->is_reference && ch_type_target(type)->size)
		require(check, ch_memory_segment(&typer->process->memory, value) ||
		                   ch_process_module(typer->process, value));
	else if (type->kind != CH_TYPE_POINTER && type->size == typer->word)
		check->result.strays += ch_index_starting_at(typer->index, value) != CH_NO_BLOCK;
}

static void check_value(struct check *check, const struct ch_type *type, struct ch_view view)
{
	if (!type->size || check->result.is_invalid || ++check->steps > MOST_STEPS ||
	    check->depth == CH_MAX_NESTING)
		return;
	check->depth++;
	if (ch_type_is_record(type)) {
		check_record(check, type, view);
	} else if (type->kind == CH_TYPE_ARRAY) {
		const struct ch_type *element = ch_type_target(type);
		for (uint64_t i = 0; element->size > 1 && i < CH_MIN(type->count, MOST_STEPS); i++)
			check_value(check, element, ch_view_at(view, i * element->size));
	} else if (type->size <= sizeof(uint64_t)) {
		check_scalar(check, type, ch_load(view.bytes, type->size));
	}
	check->depth--;
}

struct ch_validity ch_validate(struct ch_typer *typer, const struct ch_graph *graph,
                               const struct ch_type *type, struct ch_view view)
{
	struct check check = {.typer = typer, .graph = graph};
	check_value(&check, type, view);
	return check.result;
}
