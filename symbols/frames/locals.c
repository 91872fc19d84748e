// The variables in scope at a code address are listed once, with the expression that locates each
// there. Each frame at that address then only evaluates them.
#include "symbols/dwarf/lines.h"
#include "symbols/frames/unwind.h"
#include "symbols/types/type_table.h"

enum {
	MAX_VALUE_SIZE = 4096
};

struct ch_local {
	struct ch_variable variable; // without address and value
	struct ch_expression location;
};

typedef CH_ARRAY(struct ch_local) local_list;

static bool expression_at(const struct ch_pc_info *info, Dwarf_Die *die, unsigned attribute,
                          struct ch_expression *ret)
{
	return dwarf_attr(die, attribute, &ret->attribute) &&
	       dwarf_getlocation_addr(&ret->attribute, info->address - info->image->bias, &ret->ops,
	                              &ret->count, 1) > 0 &&
	       ret->count;
}

static bool is_static(const struct ch_expression *location)
{
	unsigned first = location->ops[0].atom, last = location->ops[location->count - 1].atom;
	bool has_address = first == DW_OP_addr || first == DW_OP_addrx || first == DW_OP_GNU_addr_index;
	return (has_address && last != DW_OP_stack_value) || last == DW_OP_form_tls_address ||
	       last == DW_OP_GNU_push_tls_address;
}

// A variable with one location has it from the start of its block, but before its declaration is
// reached the place holds what an earlier call left there.
static bool is_unborn(const struct ch_local *local, const struct ch_frame *frame)
{
	unsigned form = local->location.attribute.form;
	const struct ch_variable *variable = &local->variable;
	return (form == DW_FORM_exprloc || form == DW_FORM_block1) && frame->line &&
	       variable->line > frame->line && frame->file && variable->file &&
	       strcmp(frame->file, variable->file) == 0;
}

static void note_unlocated(struct ch_symbols *symbols, Dwarf_Die *die)
{
	const struct ch_unit *unit = ch_unit_of(symbols, die);
	if (unit && unit->is_rust)
		CH_PUSH(&symbols->unlocated, ch_type_of(symbols, die));
}

struct ch_types ch_symbols_unlocated_types(struct ch_symbols *symbols)
{
	return (struct ch_types){symbols->unlocated.items, symbols->unlocated.count};
}

static void consider(const struct ch_pc_info *info, const struct ch_level *level, Dwarf_Die *die,
                     local_list *locals)
{
	int tag = dwarf_tag(die);
	struct ch_local local;
	if (tag != DW_TAG_variable && tag != DW_TAG_formal_parameter)
		return;
	if (!expression_at(info, die, DW_AT_location, &local.location)) {
		note_unlocated(info->image->symbols, die);
		return;
	}
	if (is_static(&local.location))
		return;
	local.variable = (struct ch_variable){
	    .name = ch_die_name(die),
	    .type = ch_type_of(info->image->symbols, die),
	    .file = ch_die_file(info->image->symbols, die, DW_AT_decl_file),
	    .line = ch_die_line(die),
	    .module = info->image->module,
	};
	local.variable.size = local.variable.type->size;
	if (local.variable.name && !(tag == DW_TAG_variable && is_unborn(&local, &level->frame)))
		CH_PUSH(locals, local);
}

static void list_locals(const struct ch_pc_info *info, struct ch_level *level)
{
	level->has_locals = true;
	local_list locals = {0};
	for (size_t i = 0; i < level->scope_count; i++) {
		CH_EACH_CHILD (child, &level->scopes[i]) {
			consider(info, level, &child, &locals);
			if (dwarf_tag(&child) != DW_TAG_GNU_formal_parameter_pack)
				continue;
			CH_EACH_CHILD (element, &child)
				consider(info, level, &element, &locals);
		}
	}
	level->locals = ch_arena_copy(&info->image->symbols->arena, locals.items, locals.count,
	                              sizeof(*locals.items));
	level->local_count = locals.count;
	CH_ARRAY_RELEASE(&locals);
}

// False if the piece is not known.
static bool read_piece(struct ch_symbols *symbols, const struct ch_place *place, uint64_t size,
                       uint8_t *out)
{
	if (place->kind == CH_PLACE_VALUE && size <= symbols->process->cpu->word_size)
		return memcpy(out, &place->value, size);
	if (place->kind == CH_PLACE_MEMORY && ch_symbols_read(symbols, place->value, size, out))
		return true;
	memset(out, 0, size);
	return false;
}

static void visit_local(const struct ch_machine *machine, const struct ch_local *local,
                        ch_variable_visitor *visit, void *context)
{
	struct ch_variable variable = local->variable;
	struct ch_expression rest = local->location;
	struct ch_place place;
	if (!ch_expression_next(machine, &rest, &place))
		return;
	if (place.kind == CH_PLACE_MEMORY && (!place.size || place.size == variable.size)) {
		variable.address = place.value;
		if (variable.address)
			visit(context, &variable);
		return;
	}
	if (!variable.size || variable.size > MAX_VALUE_SIZE)
		return;
	_Alignas(uint64_t) uint8_t bytes[MAX_VALUE_SIZE];
	memset(bytes, 0, variable.size);
	bool is_known = false;
	uint64_t offset = 0;
	do {
		uint64_t size = CH_MIN(place.size ? place.size : variable.size, variable.size - offset);
		is_known |= read_piece(machine->image->symbols, &place, size, bytes + offset);
		offset += size;
	} while (offset < variable.size && ch_expression_next(machine, &rest, &place));
	variable.value = bytes;
	if (is_known)
		visit(context, &variable);
}

void ch_symbols_each_local(struct ch_symbols *symbols, const struct ch_thread *thread, size_t frame,
                           ch_variable_visitor *visit, void *context)
{
	const struct ch_frame_state *state = ch_unwind_state(symbols, thread, frame);
	if (!state || !state->level->scope_count)
		return;
	const struct ch_activation *activation = state->activation;
	const struct ch_pc_info *info = activation->pc_info;
	if (!state->level->has_locals)
		list_locals(info, state->level);

	struct ch_machine machine = {info->image, &activation->registers, activation->cfa, 0};
	struct ch_expression base;
	if (expression_at(info, info->levels[info->level_count - 1].scopes, DW_AT_frame_base, &base))
		machine.frame_base = ch_expression_value(&machine, base);
	for (size_t i = 0; i < state->level->local_count; i++)
		visit_local(&machine, &state->level->locals[i], visit, context);
}
