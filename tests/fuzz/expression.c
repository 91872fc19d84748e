// DWARF location expressions, as libdw hands them over: an operator, and operands of any size.
#include "symbols/dwarf/expression.h"
#include "symbols/symbols.h"
#include "tests/fuzz/common/patched.h"

enum {
	MOST_OPS = 200
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	static struct ch_registers registers = {.known = 0xff7f};
	static struct ch_machine machine = {.registers = &registers};
	if (!machine.image) {
		static const struct ch_symbols_options options;
		const struct ch_process *process = fuzz_patched_process(bytes, 0);
		machine.image = ch_image_of(ch_symbols_create(process, &options), process->executable);
		memcpy(registers.values, process->threads.items[0].registers, sizeof(registers.values));
		machine.cfa = machine.frame_base = registers.values[process->cpu->stack_pointer];
	}
	Dwarf_Op ops[MOST_OPS];
	struct ch_expression expression = {.ops = ops};
	for (struct ch_cursor in = ch_cursor_over(bytes, size);
	     in.left && expression.count < MOST_OPS;) {
		Dwarf_Op *op = &ops[expression.count++];
		*op = (Dwarf_Op){.atom = ch_cursor_uint(&in, 1)};
		unsigned sizes = ch_cursor_uint(&in, 1);
		op->number = ch_cursor_uint(&in, 1 << sizes % 4);
		op->number2 = ch_cursor_uint(&in, 1 << sizes / 4 % 4);
	}
	ch_expression_value(&machine, expression);
	for (struct ch_place place; ch_expression_next(&machine, &expression, &place);)
		continue;
	return 0;
}
