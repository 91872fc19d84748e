// A function undoes its frame before it returns. So the code is followed from the program counter
// to a return, along the path with the fewest calls, and only what it does to the stack is carried
// out. A function that never returns is followed the other way: from its symbol to the program
// counter. Either way, the return address must follow a call.
#include "symbols/frames/code_walk.h"

#include "symbols/files/context.h"
#include "symbols/files/symtab.h"
#include "symbols/frames/instruction.h"

enum {
	MOST_INSTRUCTIONS = 4096,
	LINK_REGISTER = 30,
	STACK_ALIGNMENT = 16,
};

// Where the stack pointer is taken to be at the start of a function.
#define ENTRY_STACK ((uint64_t)1 << 62)

struct path {
	uint64_t pc;
	struct ch_registers registers;
	bool has_called;
	// The first store of each register on this path, which the dump does not show.
	uint64_t stored_at[CH_MAX_REGISTERS];
	struct ch_registers stored;
};

struct walk {
	struct ch_symbols *symbols;
	const struct ch_cpu *cpu;
	const struct ch_activation *activation;
	bool has_link_register;
	uint64_t goal; // the address to reach; 0 for a return
	uint64_t budget;
	struct ch_map seen;
	CH_ARRAY(struct path) branches, after_calls;
};

static bool knows(const struct ch_registers *registers, unsigned number)
{
	return number != CH_NO_REGISTER && registers->known >> number & 1;
}

static void set(struct ch_registers *registers, unsigned number, bool is_known, uint64_t value)
{
	registers->values[number] = value;
	registers->known = (registers->known & ~(1ULL << number)) | (uint64_t)is_known << number;
}

static void load_from_dump(const struct walk *walk, struct ch_registers *registers, unsigned number,
                           uint64_t address)
{
	uint64_t value = 0;
	bool is_known = ch_memory_word(&walk->symbols->process->memory, address, &value);
	set(registers, number, is_known, value);
}

static void transfer(const struct walk *walk, struct path *path, unsigned number, bool is_load,
                     uint64_t address)
{
	if (!is_load) {
		if (!path->stored_at[number]) {
			path->stored_at[number] = address;
			set(&path->stored, number, knows(&path->registers, number),
			    path->registers.values[number]);
		}
		return;
	}
	if (path->stored_at[number] == address)
		set(&path->registers, number, knows(&path->stored, number), path->stored.values[number]);
	else
		load_from_dump(walk, &path->registers, number, address);
}

static void carry_out(const struct walk *walk, struct path *path, const struct ch_instruction *next)
{
	bool has_base = knows(&path->registers, next->base);
	uint64_t base = has_base ? path->registers.values[next->base] : 0;
	for (uint64_t i = 0; has_base && i < CH_LENGTH(next->transferred); i++) {
		if (next->transferred[i] != CH_NO_REGISTER)
			transfer(walk, path, next->transferred[i], next->is_load, base + next->offset + 8 * i);
	}
	if (next->result != CH_NO_REGISTER)
		set(&path->registers, next->result, has_base, base + next->addend);
}

static struct ch_instruction decode(struct walk *walk, uint64_t pc)
{
	uint8_t code[2 * CH_LONGEST_INSTRUCTION] = {0};
	// The last instructions of a segment have fewer bytes after them.
	unsigned size = CH_LONGEST_INSTRUCTION;
	while (size && !ch_symbols_read(walk->symbols, pc, size, code))
		size--;
	struct ch_instruction found =
	    walk->has_link_register ? ch_decode_aarch64(code) : ch_decode_x86_64(code);
	return found.length <= size ? found : ch_plain_instruction(CH_FLOW_STOP, 0);
}

static bool accept(const struct walk *walk, struct ch_registers registers, struct ch_caller *ret)
{
	unsigned sp = walk->cpu->stack_pointer;
	uint64_t pc = registers.values[LINK_REGISTER];
	if (!knows(&registers, sp))
		return false;
	if (walk->has_link_register) {
		if (!knows(&registers, LINK_REGISTER))
			return false;
		pc &= walk->cpu->address_mask;
	} else if (ch_memory_word(&walk->symbols->process->memory, registers.values[sp], &pc)) {
		registers.values[sp] += 8;
	} else {
		return false;
	}
	registers.known &= walk->cpu->callee_saved | 1ULL << sp;
	*ret = (struct ch_caller){pc, registers};
	return registers.values[sp] >= walk->activation->registers.values[sp] &&
	       ch_symbols_is_code(walk->symbols, pc - 1) &&
	       (!ch_symbols_follows_no_call(walk->symbols, pc) ||
	        ch_is_signal_return(walk->symbols, pc));
}

// After a call that never returns comes another function, which seems to return with nothing
// popped.
static bool accept_return(const struct walk *walk, const struct path *path, struct ch_caller *ret)
{
	uint64_t stack = path->registers.values[walk->cpu->stack_pointer];
	if (!walk->has_link_register && path->has_called && stack % STACK_ALIGNMENT == 0 &&
	    stack <= walk->activation->registers.values[walk->cpu->stack_pointer])
		return false;
	return accept(walk, path->registers, ret);
}

// The path has led from the start of the function to the program counter.
static bool accept_prologue(const struct walk *walk, const struct path *path, struct ch_caller *ret)
{
	unsigned sp = walk->cpu->stack_pointer;
	struct ch_registers registers = walk->activation->registers;
	if (!knows(&path->registers, sp))
		return false;
	uint64_t shift = registers.values[sp] - path->registers.values[sp];
	for (unsigned i = 0; i < walk->cpu->register_count; i++) {
		if (path->stored_at[i])
			load_from_dump(walk, &registers, i, path->stored_at[i] + shift);
	}
	set(&registers, sp, true, ENTRY_STACK + shift);
	return accept(walk, registers, ret);
}

// Follows one path until it ends, and queues those that leave it.
static bool follow(struct walk *walk, struct path path, struct ch_caller *ret)
{
	for (; walk->budget && ch_map_add(&walk->seen, path.pc); walk->budget--) {
		if (path.pc == walk->goal)
			return walk->goal && accept_prologue(walk, &path, ret);
		struct ch_instruction next = decode(walk, path.pc);
		carry_out(walk, &path, &next);
		uint64_t target = path.pc + next.distance;
		path.pc += next.length;
		switch (next.flow) {
		case CH_FLOW_STOP:
			return false;
		case CH_FLOW_RETURN:
			return !walk->goal && accept_return(walk, &path, ret);
		case CH_FLOW_CALL:
			path.has_called = true;
			set(&path.registers, LINK_REGISTER, false, 0);
			CH_PUSH(&walk->after_calls, path);
			return false;
		case CH_FLOW_BRANCH:
			CH_PUSH(&walk->branches, path);
			walk->branches.items[walk->branches.count - 1].pc = target;
			break;
		case CH_FLOW_JUMP:
			path.pc = target;
			break;
		case CH_FLOW_NEXT:
			break;
		}
	}
	return false;
}

static bool search(struct walk *walk, const struct path *first, uint64_t *budget,
                   struct ch_caller *ret)
{
	uint64_t allowed = walk->budget = CH_MIN(*budget, MOST_INSTRUCTIONS);
	bool found = follow(walk, *first, ret);
	for (size_t next = 0; !found && (walk->branches.count || next < walk->after_calls.count);)
		found = follow(walk,
		               walk->branches.count ? walk->branches.items[--walk->branches.count]
		                                    : walk->after_calls.items[next++],
		               ret);
	*budget -= allowed - walk->budget;
	ch_map_release(&walk->seen);
	walk->seen = (struct ch_map){0};
	CH_ARRAY_RELEASE(&walk->branches);
	CH_ARRAY_RELEASE(&walk->after_calls);
	return found;
}

bool ch_is_signal_return(struct ch_symbols *symbols, uint64_t pc)
{
	// mov $__NR_rt_sigreturn, %rax; syscall
	static const uint8_t x86_64[] = {0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05};
	const struct ch_cpu *cpu = symbols->process->cpu;
	uint8_t code[sizeof(x86_64)];
	if (cpu->elf_machine == EM_X86_64)
		return ch_symbols_read(symbols, pc, sizeof(code), code) &&
		       memcmp(code, x86_64, sizeof(code)) == 0;
	return ch_symbols_read(symbols, pc, 8, code) && ch_load(code, 8) == cpu->signal_returns[0].code;
}

bool ch_code_walk(struct ch_symbols *symbols, const struct ch_activation *activation,
                  uint64_t *budget, struct ch_caller *ret)
{
	const struct ch_cpu *cpu = symbols->process->cpu;
	const struct ch_pc_info *info = activation->pc_info;
	struct walk walk = {.symbols = symbols,
	                    .cpu = cpu,
	                    .activation = activation,
	                    .has_link_register = cpu->elf_machine == EM_AARCH64};
	struct path path = {.pc = activation->pc,
	                    .registers = activation->registers,
	                    .has_called = info->address != activation->pc};
	if (search(&walk, &path, budget, ret))
		return true;

	const struct ch_symbol *function =
	    info->image ? ch_symtab_find(info->image, info->address) : NULL;
	if (!function)
		return false;
	walk.goal = activation->pc;
	path = (struct path){.pc = function->value + info->image->bias};
	set(&path.registers, cpu->stack_pointer, true, ENTRY_STACK);
	return search(&walk, &path, budget, ret);
}
