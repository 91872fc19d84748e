// Whatever cannot be known for sure gives no place: a register that was not recovered, a value on
// entry to the function, a branch or a typed operation.
#include "symbols/dwarf/expression.h"

#include "symbols/files/context.h"

enum {
	STACK_DEPTH = 64
};

struct evaluation {
	const struct ch_machine *machine;
	Dwarf_Attribute *attribute;
	uint64_t stack[STACK_DEPTH];
	unsigned depth;
	int kind;
	bool failed;
};

static unsigned word_size(const struct evaluation *state)
{
	return state->machine->image->symbols->process->cpu->word_size;
}

static void push(struct evaluation *state, uint64_t value)
{
	if (state->depth == STACK_DEPTH)
		state->failed = true;
	else
		state->stack[state->depth++] = word_size(state) == 4 ? (uint32_t)value : value;
}

static uint64_t pick(struct evaluation *state, uint64_t index)
{
	state->failed |= index >= state->depth;
	return index < state->depth ? state->stack[state->depth - 1 - index] : 0;
}

static uint64_t pop(struct evaluation *state)
{
	uint64_t value = pick(state, 0);
	state->depth -= state->depth > 0;
	return value;
}

static void push_register(struct evaluation *state, uint64_t number, uint64_t offset)
{
	const struct ch_registers *registers = state->machine->registers;
	if (registers && number < CH_MAX_REGISTERS && registers->known >> number & 1)
		push(state, registers->values[number] + offset);
	else
		state->failed = true;
}

static void push_relative(struct evaluation *state, uint64_t base, uint64_t offset)
{
	state->failed |= !base;
	push(state, base + offset);
}

// An entry of .debug_addr.
static uint64_t indexed_value(struct evaluation *state, const Dwarf_Op *op)
{
	Dwarf_Attribute entry;
	uint64_t value = 0;
	if (!state->attribute->cu || dwarf_getlocation_attr(state->attribute, op, &entry) != 0 ||
	    (dwarf_formaddr(&entry, &value) != 0 && dwarf_formudata(&entry, &value) != 0))
		state->failed = true;
	return value;
}

// A linker leaves 0 or all ones for what it discarded.
static void push_address(struct evaluation *state, uint64_t address)
{
	state->failed |= !address || address == UINT64_MAX;
	push(state, address + state->machine->image->bias);
}

static void dereference(struct evaluation *state, uint64_t size)
{
	uint64_t value = 0;
	if (size > sizeof(value) ||
	    !ch_symbols_read(state->machine->image->symbols, pop(state), size, &value))
		state->failed = true;
	push(state, value);
}

static void apply_binary(struct evaluation *state, unsigned atom)
{
	uint64_t right = pop(state), left = pop(state);
	switch (atom) {
	case DW_OP_plus:
		return push(state, left + right);
	case DW_OP_minus:
		return push(state, left - right);
	case DW_OP_mul:
		return push(state, left * right);
	case DW_OP_and:
		return push(state, left & right);
	case DW_OP_or:
		return push(state, left | right);
	case DW_OP_xor:
		return push(state, left ^ right);
	case DW_OP_shl:
		return push(state, right < 64 ? left << right : 0);
	case DW_OP_shr:
		return push(state, right < 64 ? left >> right : 0);
	case DW_OP_swap:
		push(state, right);
		return push(state, left);
	default:
		state->failed = true;
	}
}

static void step(struct evaluation *state, const Dwarf_Op *op)
{
	unsigned atom = op->atom;
	if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
		return push(state, atom - DW_OP_lit0);
	if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
		return push(state, op->number);
	if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
		return push_register(state, atom - DW_OP_breg0, op->number);
	if ((atom >= DW_OP_reg0 && atom <= DW_OP_reg31) || atom == DW_OP_regx) {
		state->kind = CH_PLACE_VALUE;
		return push_register(state, atom == DW_OP_regx ? op->number : atom - DW_OP_reg0, 0);
	}
	switch (atom) {
	case DW_OP_addr:
		return push_address(state, op->number);
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
		return push_address(state, indexed_value(state, op));
	case DW_OP_constx:
	case DW_OP_GNU_const_index:
		return push(state, indexed_value(state, op));
	case DW_OP_bregx:
		return push_register(state, op->number, op->number2);
	case DW_OP_fbreg:
		return push_relative(state, state->machine->frame_base, op->number);
	case DW_OP_call_frame_cfa:
		return push_relative(state, state->machine->cfa, 0);
	case DW_OP_deref:
		return dereference(state, word_size(state));
	case DW_OP_deref_size:
		return dereference(state, op->number);
	case DW_OP_plus_uconst:
		return push(state, pop(state) + op->number);
	case DW_OP_neg:
		return push(state, -pop(state));
	case DW_OP_not:
		return push(state, ~pop(state));
	case DW_OP_dup:
	case DW_OP_over:
		return push(state, pick(state, atom == DW_OP_over));
	case DW_OP_pick:
		return push(state, pick(state, op->number));
	case DW_OP_drop:
		pop(state);
		return;
	case DW_OP_stack_value:
		state->kind = CH_PLACE_VALUE;
		return;
	case DW_OP_form_tls_address:
	case DW_OP_GNU_push_tls_address:
		state->kind = CH_PLACE_THREAD_LOCAL;
		return;
	case DW_OP_nop:
		return;
	default:
		return apply_binary(state, atom);
	}
}

bool ch_expression_next(const struct ch_machine *machine, struct ch_expression *rest,
                        struct ch_place *ret)
{
	if (!rest->count)
		return false;
	struct evaluation state = {
	    .machine = machine, .attribute = &rest->attribute, .kind = CH_PLACE_MEMORY};
	*ret = (struct ch_place){0};
	while (rest->count) {
		const Dwarf_Op *op = rest->ops++;
		rest->count--;
		if (op->atom == DW_OP_piece) {
			ret->size = op->number;
			state.failed |= !op->number;
			break;
		}
		if (op->atom == DW_OP_bit_piece) { // what follows would not lie on whole bytes
			rest->count = 0;
			return false;
		}
		if (!state.failed)
			step(&state, op);
	}
	ret->value = pop(&state);
	ret->kind = state.failed ? CH_PLACE_NONE : state.kind;
	return true;
}

uint64_t ch_expression_value(const struct ch_machine *machine, struct ch_expression expression)
{
	struct ch_place place;
	if (!ch_expression_next(machine, &expression, &place) || place.size)
		return 0;
	return place.kind == CH_PLACE_MEMORY || place.kind == CH_PLACE_VALUE ? place.value : 0;
}
