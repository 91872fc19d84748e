// libdwfl steps from frame to frame, with our files, memory and registers. What it says of a
// caller's registers is then corrected from the ABI: libdwfl 0.188 holds that an x86-64 function
// preserves rax, which would be stale, and not rbx, which would be lost.
#include "symbols/frames/unwind.h"

#include "base/file.h"
#include "base/model/stack_depth.h"
#include "base/threads/musl_thread.h"
#include "symbols/files/context.h"
#include "symbols/frames/code_walk.h"

#include <elfutils/libdwfl.h>

enum {
	MAX_SIGNAL_FRAMES = 64,
	LEAST_ADDRESS_BITS = 39,
	MAX_WALKED_INSTRUCTIONS = 1 << 23, // for all threads
};

struct stack {
	struct ch_frames frames;
	struct ch_frame_state *states;
};

// The call frame information for one address.
struct rule {
	Dwarf_Frame *frame; // NULL when there is none
	struct ch_expression cfa;
	bool is_signal;
	uint64_t untouched; // callee-saved registers that have no rule of their own
};

struct ch_unwinder {
	struct ch_symbols *symbols;
	Dwfl *dwfl; // NULL if it could not be set up
	struct ch_elf cpu_header;
	struct ch_map rules, stacks; // by address, and by ch_thread
	// The stack pointers of all callers so far. Threads that claim one deep stack between them
	// would cost their number times its depth.
	struct ch_map callers;
	bool walks_code; // the C library has no call frame information
	uint64_t instruction_budget;

	// The thread being unwound.
	struct ch_thread start; // the state that libdwfl sets out from
	CH_ARRAY(struct ch_activation) activations;
	const struct rule *callee_rule;
	unsigned signal_frames;
};

static struct ch_image *image_of(void **user_data, Dwarf_Addr base)
{
	return ch_image_at(*user_data, base);
}

static int find_elf(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr base,
                    char **path, Elf **elf)
{
	(void)module, (void)name, (void)path;
	const struct ch_image *image = image_of(user_data, base);
	Elf *own = image ? ch_image_headers(image)->elf : NULL;
	*elf = own ? elf_begin(-1, ELF_C_READ_MMAP, own) : NULL; // another reference to it
	return -1;
}

// Only for .debug_frame. libdwfl asks for a dwz file through this too, and rejects what it gets.
static int find_debuginfo(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr base,
                          const char *path, const char *link, GElf_Word checksum, char **found)
{
	(void)module, (void)name, (void)path, (void)link, (void)checksum, (void)found;
	const struct ch_image *image = image_of(user_data, base);
	if (!image || !ch_elf_section(&image->debug, ".debug_frame"))
		return -1;
	return ch_open_regular(image->debug.path);
}

static pid_t next_thread(Dwfl *dwfl, void *unwinder, void **thread)
{
	(void)dwfl;
	bool is_first = !*thread;
	*thread = unwinder;
	return is_first;
}

// The size of the address space is the kernel's choice, and the first stack lies at its top.
static uint64_t without_signature(struct ch_symbols *symbols, uint64_t word)
{
	const struct ch_memory *memory = &symbols->process->memory;
	if (!symbols->process->cpu->signs_return_addresses || !memory->segments.count)
		return word;
	uint64_t top = memory->segments.items[memory->segments.count - 1].start;
	uint64_t address = word & UINT64_MAX >> __builtin_clzll(top | 1ULL << (LEAST_ADDRESS_BITS - 1));
	return address != word && ch_symbols_is_code(symbols, address) ? address : word;
}

static bool read_word(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *context)
{
	(void)dwfl;
	const struct ch_unwinder *unwinder = context;
	if (!ch_memory_word(&unwinder->symbols->process->memory, address, word))
		return false;
	*word = without_signature(unwinder->symbols, *word);
	return true;
}

static bool set_registers(Dwfl_Thread *state, void *context)
{
	const struct ch_unwinder *unwinder = context;
	dwfl_thread_state_register_pc(state, unwinder->start.pc);
	return dwfl_thread_state_registers(state, 0, unwinder->symbols->process->cpu->register_count,
	                                   unwinder->start.registers);
}

// libdwfl learns the CPU from an ELF file, and there may be none at hand.
static bool make_cpu_header(const struct ch_cpu *cpu, struct ch_elf *ret)
{
	Elf64_Ehdr header = {
	    .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3,
	                cpu->word_size == 8 ? ELFCLASS64 : ELFCLASS32, ELFDATA2LSB, EV_CURRENT},
	    .e_type = ET_CORE,
	    .e_machine = cpu->elf_machine,
	    .e_version = EV_CURRENT,
	};
	return ch_elf_from_memory(&header, sizeof(header), ret);
}

static struct ch_unwinder *unwinder_create(struct ch_symbols *symbols)
{
	static const Dwfl_Callbacks files = {.find_elf = find_elf, .find_debuginfo = find_debuginfo};
	static const Dwfl_Thread_Callbacks threads = {
	    .next_thread = next_thread,
	    .memory_read = read_word,
	    .set_initial_registers = set_registers,
	};
	struct ch_unwinder *unwinder = CH_NEW(struct ch_unwinder);
	unwinder->symbols = symbols;
	unwinder->walks_code = ch_process_runs_on_musl(symbols->process);
	unwinder->instruction_budget = MAX_WALKED_INSTRUCTIONS;
	unwinder->dwfl = dwfl_begin(&files);
	if (!unwinder->dwfl)
		return unwinder;
	CH_FOR_EACH (module, &symbols->process->modules) {
		uint64_t end = module->extent.end;
		if (module + 1 < symbols->process->modules.items + symbols->process->modules.count)
			end = CH_MIN(end, module[1].extent.start);
		Dwfl_Module *reported = dwfl_report_module(unwinder->dwfl, "", module->extent.start, end);
		void **user_data;
		if (dwfl_module_info(reported, &user_data, NULL, NULL, NULL, NULL, NULL, NULL))
			*user_data = symbols;
	}
	if (dwfl_report_end(unwinder->dwfl, NULL, NULL) != 0 ||
	    !make_cpu_header(symbols->process->cpu, &unwinder->cpu_header) ||
	    !dwfl_attach_state(unwinder->dwfl, unwinder->cpu_header.elf, 1, &threads, unwinder))
		dwfl_end(CH_MOVE(unwinder->dwfl));
	return unwinder;
}

void ch_unwinder_destroy(struct ch_unwinder *unwinder)
{
	if (!unwinder)
		return;
	for (size_t i = 0; i < unwinder->rules.capacity; i++) {
		const struct rule *rule = unwinder->rules.entries[i].value.constant;
		if (rule)
			free(rule->frame);
	}
	dwfl_end(unwinder->dwfl);
	ch_elf_close(&unwinder->cpu_header);
	ch_map_release(&unwinder->rules);
	ch_map_release(&unwinder->stacks);
	ch_map_release(&unwinder->callers);
	CH_ARRAY_RELEASE(&unwinder->activations);
	free(unwinder);
}

static Dwarf_Frame *find_frame(Dwfl *dwfl, uint64_t address)
{
	Dwarf_CFI *(*const tables[])(Dwfl_Module *, Dwarf_Addr *) = {dwfl_module_eh_cfi,
	                                                             dwfl_module_dwarf_cfi};
	Dwfl_Module *module = dwfl ? dwfl_addrmodule(dwfl, address) : NULL;
	for (size_t i = 0; module && i < CH_LENGTH(tables); i++) {
		Dwarf_Addr bias;
		Dwarf_CFI *table = tables[i](module, &bias);
		Dwarf_Frame *frame;
		if (table && dwarf_cfi_addrframe(table, address - bias, &frame) == 0)
			return frame;
	}
	return NULL;
}

static const struct rule *rule_at(struct ch_unwinder *unwinder, uint64_t address)
{
	struct rule *rule = ch_map_get(&unwinder->rules, address).pointer;
	if (rule)
		return rule;
	rule = CH_ARENA_NEW(&unwinder->symbols->arena, struct rule);
	ch_map_at(&unwinder->rules, address)->pointer = rule;
	rule->frame = find_frame(unwinder->dwfl, address);
	if (!rule->frame)
		return rule;
	dwarf_frame_info(rule->frame, NULL, NULL, &rule->is_signal);
	if (dwarf_frame_cfa(rule->frame, &rule->cfa.ops, &rule->cfa.count) != 0)
		rule->cfa.count = 0;
	const struct ch_cpu *cpu = unwinder->symbols->process->cpu;
	for (unsigned i = 0; i < cpu->register_count; i++) {
		Dwarf_Op room[3], *ops;
		size_t count;
		if (cpu->callee_saved >> i & 1 &&
		    dwarf_frame_register(rule->frame, i, room, &ops, &count) == 0 && !count)
			rule->untouched |= 1ULL << i;
	}
	return rule;
}

static struct ch_registers caller_registers(const struct ch_unwinder *unwinder, Dwfl_Frame *state,
                                            const struct ch_registers *callee)
{
	const struct ch_cpu *cpu = unwinder->symbols->process->cpu;
	const struct rule *rule = unwinder->callee_rule;
	// The kernel saves every register for a signal handler.
	uint64_t preserved =
	    rule->is_signal ? UINT64_MAX : cpu->callee_saved | 1ULL << cpu->stack_pointer;
	struct ch_registers registers = {0};
	for (unsigned i = 0; i < cpu->register_count; i++) {
		uint64_t bit = 1ULL << i;
		if (rule->untouched & bit) {
			registers.values[i] = callee->values[i];
			registers.known |= callee->known & bit;
		} else if (preserved & bit && dwfl_frame_reg(state, i, &registers.values[i]) == 0) {
			registers.known |= bit;
		}
	}
	return registers;
}

static void add_activation(struct ch_unwinder *unwinder, uint64_t pc, bool is_return_address,
                           const struct ch_registers *registers)
{
	const struct rule *rule = rule_at(unwinder, pc - is_return_address);
	// A signal handler "returns" to the start of the trampoline, which made no call.
	struct ch_activation activation = {
	    .pc = pc,
	    .pc_info = ch_pc_info_at(unwinder->symbols, pc - (is_return_address && !rule->is_signal)),
	    .registers = *registers,
	    .is_signal = rule->is_signal,
	};
	struct ch_machine machine = {.image = activation.pc_info->image, .registers = registers};
	if (machine.image)
		activation.cfa = ch_expression_value(&machine, rule->cfa);
	CH_PUSH(&unwinder->activations, activation);
	unwinder->callee_rule = rule;
	unwinder->signal_frames += rule->is_signal;
}

struct walk {
	struct ch_unwinder *unwinder;
	size_t first; // the activation that it sets out from
	bool is_past_first;
	bool starts_again; // from the code that a signal interrupted
	bool lacks_rules;  // for the last activation
};

// qemu-user does not dump its vdso. The vdso calls nothing outside itself, so
// what returns to it from elsewhere is a signal handler.
static bool returns_to_undumped_vdso(const struct ch_process *process, uint64_t callee, uint64_t pc)
{
	const struct ch_segment *vdso =
	    ch_memory_segment(&process->memory, ch_process_auxv(process, AT_SYSINFO_EHDR));
	return vdso && !vdso->present && vdso == ch_memory_segment(&process->memory, pc) &&
	       vdso != ch_memory_segment(&process->memory, callee);
}

static const struct ch_signal_return *signal_return_at(const struct ch_process *process,
                                                       uint64_t callee, uint64_t pc)
{
	// i386 has two trampolines, which only their code tells apart.
	if (process->cpu->elf_machine == EM_AARCH64 && returns_to_undumped_vdso(process, callee, pc))
		return process->cpu->signal_returns;
	for (size_t i = 0; i < CH_LENGTH(process->cpu->signal_returns); i++) {
		const struct ch_signal_return *known = &process->cpu->signal_returns[i];
		uint64_t code = 0;
		if (known->code_size && ch_memory_read(&process->memory, pc, known->code_size, &code) &&
		    code == known->code)
			return known;
	}
	return NULL;
}

static bool read_interrupted(const struct ch_process *process, const struct ch_signal_return *form,
                             uint64_t stack_pointer, struct ch_thread *ret)
{
	uint64_t word = process->cpu->word_size, saved = stack_pointer + form->offset;
	for (unsigned i = 0; i < process->cpu->register_count; i++) {
		if (!ch_memory_word(&process->memory, saved + form->registers[i] * word,
		                    &ret->registers[i]))
			return false;
	}
	return ch_memory_word(&process->memory, saved + form->pc * word, &ret->pc);
}

// libdw takes an interrupted address of 0 for the end of the stack. The trampolines of the other
// CPUs are known by their code, and never get here.
static bool interrupted_wild_call(struct ch_unwinder *unwinder, uint64_t stack_pointer)
{
	const struct ch_process *process = unwinder->symbols->process;
	struct ch_thread state = unwinder->start;
	if (process->cpu->elf_machine != EM_X86_64 ||
	    !read_interrupted(process, process->cpu->signal_returns, stack_pointer, &state) ||
	    ch_symbols_is_code(unwinder->symbols, state.pc))
		return false;
	unwinder->start = state;
	return true;
}

static struct ch_activation *last_activation(const struct ch_unwinder *unwinder)
{
	return &unwinder->activations.items[unwinder->activations.count - 1];
}

// libdwfl would go by the frame pointer, which such code does not keep.
static bool needs_code_walk(const struct ch_unwinder *unwinder)
{
	uint8_t code;
	const struct ch_pc_info *info = last_activation(unwinder)->pc_info;
	return unwinder->walks_code && !unwinder->callee_rule->frame && info->image &&
	       ch_symbols_read(unwinder->symbols, info->address, sizeof(code), &code);
}

// Adds callers until one has call frame information, and makes that the `start`. False if the walk
// ends before, or starts again.
static bool walk_code(struct walk *walk)
{
	struct ch_unwinder *unwinder = walk->unwinder;
	const struct ch_process *process = unwinder->symbols->process;
	unsigned sp = process->cpu->stack_pointer;
	while (needs_code_walk(unwinder)) {
		struct ch_activation *callee = last_activation(unwinder);
		uint64_t stack = callee->registers.values[sp];
		if (ch_is_signal_return(unwinder->symbols, callee->pc)) {
			callee->is_signal = true;
			walk->starts_again =
			    ++unwinder->signal_frames < MAX_SIGNAL_FRAMES &&
			    read_interrupted(process, process->cpu->signal_returns, stack, &unwinder->start);
			return false;
		}
		struct ch_caller caller;
		if (unwinder->activations.count >= CH_MAX_STACK_DEPTH ||
		    !ch_code_walk(unwinder->symbols, callee, &unwinder->instruction_budget, &caller))
			return false;
		callee->cfa = caller.registers.values[sp];
		if (callee->cfa != stack && !ch_map_add(&unwinder->callers, callee->cfa))
			return false;
		add_activation(unwinder, caller.pc, !ch_is_signal_return(unwinder->symbols, caller.pc),
		               &caller.registers);
		// A call may be the last instruction of its function.
		unwinder->start.pc = caller.pc - 1;
		memcpy(unwinder->start.registers, caller.registers.values, sizeof(caller.registers.values));
	}
	return true;
}

static int visit_frame(Dwfl_Frame *state, void *context)
{
	struct walk *walk = context;
	struct ch_unwinder *unwinder = walk->unwinder;
	if (!walk->is_past_first) {
		walk->is_past_first = true;
		return DWARF_CB_OK;
	}
	const struct ch_registers *callee =
	    &unwinder->activations.items[unwinder->activations.count - 1].registers;
	struct ch_registers registers = caller_registers(unwinder, state, callee);
	unsigned sp = unwinder->symbols->process->cpu->stack_pointer;
	bool was_interrupted = unwinder->callee_rule->is_signal;
	Dwarf_Addr pc;
	if (!dwfl_frame_pc(state, &pc, NULL) || !(registers.known >> sp & 1))
		return DWARF_CB_ABORT;
	const struct ch_signal_return *signal_return =
	    signal_return_at(unwinder->symbols->process,
	                     unwinder->activations.items[unwinder->activations.count - 1].pc, pc);
	if (signal_return) {
		add_activation(unwinder, pc, false, &registers);
		unwinder->activations.items[unwinder->activations.count - 1].is_signal = true;
		walk->starts_again = ++unwinder->signal_frames < MAX_SIGNAL_FRAMES &&
		                     read_interrupted(unwinder->symbols->process, signal_return,
		                                      registers.values[sp], &unwinder->start);
		return DWARF_CB_ABORT;
	}
	// A handler may run on a stack of its own, and a leaf may have no frame at all.
	bool may_be_leaf = unwinder->activations.count == walk->first + 1;
	if (!was_interrupted && (registers.values[sp] + may_be_leaf <= callee->values[sp] ||
	                         !ch_symbols_is_code(unwinder->symbols, pc - 1)))
		return DWARF_CB_ABORT;
	if (registers.values[sp] != callee->values[sp] &&
	    !ch_map_add(&unwinder->callers, registers.values[sp]))
		return DWARF_CB_ABORT;
	add_activation(unwinder, pc, !was_interrupted, &registers);
	if (unwinder->callee_rule->is_signal && interrupted_wild_call(unwinder, registers.values[sp])) {
		walk->starts_again = unwinder->signal_frames < MAX_SIGNAL_FRAMES;
		return DWARF_CB_ABORT;
	}
	walk->lacks_rules = needs_code_walk(unwinder);
	return !walk->lacks_rules && unwinder->activations.count < CH_MAX_STACK_DEPTH &&
	               unwinder->signal_frames < MAX_SIGNAL_FRAMES
	           ? DWARF_CB_OK
	           : DWARF_CB_ABORT;
}

// An i386 system call goes through the vdso, which a minidump leaves out, and its rules with it.
// That code has pushed ecx, edx and ebp. If the stack bears this out, `start` becomes the caller.
static bool leave_system_call(struct ch_unwinder *unwinder)
{
	enum {
		ECX = 1,
		EDX = 2,
		ESP = 4,
		EBP = 5
	};
	const struct ch_process *process = unwinder->symbols->process;
	struct ch_thread *state = &unwinder->start;
	const struct ch_module *module = ch_process_module(process, state->pc);
	struct {
		uint32_t ebp, edx, ecx, pc;
	} pushed;
	if (process->cpu->elf_machine != EM_386 || unwinder->callee_rule->frame || !module ||
	    !(ch_starts_with(module->path, "linux-gate.so") || strcmp(module->path, "[vdso]") == 0) ||
	    !ch_memory_read(&process->memory, state->registers[ESP], sizeof(pushed), &pushed) ||
	    pushed.edx != state->registers[EDX] || pushed.ecx != state->registers[ECX] ||
	    ch_range_contains(module->extent, pushed.pc) ||
	    !ch_symbols_is_code(unwinder->symbols, pushed.pc))
		return false;
	state->pc = pushed.pc;
	state->registers[EBP] = pushed.ebp;
	state->registers[ESP] += sizeof(pushed);
	return true;
}

// A call through a bad pointer faults before any frame is set up, so the return address is still
// where the call put it. If that leads to code, `start` becomes the caller.
static bool leave_wild_call(struct ch_unwinder *unwinder)
{
	enum {
		LINK_REGISTER = 30,
		NULL_PAGE = 4096
	};
	const struct ch_process *process = unwinder->symbols->process;
	struct ch_thread *state = &unwinder->start;
	if (ch_symbols_is_code(unwinder->symbols, state->pc) ||
	    (process->lacks_mappings && state->pc >= NULL_PAGE))
		return false;
	bool is_pushed = process->cpu->elf_machine != EM_AARCH64;
	uint64_t *sp = &state->registers[process->cpu->stack_pointer];
	uint64_t caller = state->registers[LINK_REGISTER];
	if ((is_pushed && !ch_memory_word(&process->memory, *sp, &caller)) ||
	    !ch_symbols_is_code(unwinder->symbols, caller - 1))
		return false;
	state->pc = caller;
	*sp += is_pushed ? process->cpu->word_size : 0;
	return true;
}

static void find_activations(struct ch_unwinder *unwinder, const struct ch_thread *thread)
{
	unwinder->start = *thread;
	unwinder->activations.count = unwinder->signal_frames = 0;
	if (!thread->has_registers)
		return;
	struct ch_registers registers = {
	    .known = (1ULL << unwinder->symbols->process->cpu->register_count) - 1};
	struct walk walk;
	do {
		walk = (struct walk){.unwinder = unwinder, .first = unwinder->activations.count};
		memcpy(registers.values, unwinder->start.registers, sizeof(registers.values));
		add_activation(unwinder, unwinder->start.pc, false, &registers);
		if (leave_system_call(unwinder) || leave_wild_call(unwinder)) {
			memcpy(registers.values, unwinder->start.registers, sizeof(registers.values));
			add_activation(unwinder, unwinder->start.pc, true, &registers);
		}
		for (size_t i = 0; i < CH_MAX_REGISTERS; i++)
			unwinder->start.registers[i] =
			    without_signature(unwinder->symbols, registers.values[i]);
		for (bool goes_on = unwinder->dwfl; goes_on && walk_code(&walk);
		     goes_on = walk.lacks_rules) {
			walk.is_past_first = walk.lacks_rules = false;
			dwfl_getthread_frames(unwinder->dwfl, 1, visit_frame, &walk);
		}
	} while (walk.starts_again);
}

static struct ch_range stack_range(const struct ch_process *process,
                                   const struct ch_activation *activation)
{
	uint64_t start = activation->registers.values[process->cpu->stack_pointer];
	const struct ch_segment *segment = ch_memory_segment(&process->memory, start);
	if (!segment || activation->cfa <= start || activation->cfa > segment->end)
		return (struct ch_range){0};
	return (struct ch_range){start, activation->cfa};
}

static const struct stack *stack_of(struct ch_symbols *symbols, const struct ch_thread *thread)
{
	if (!symbols->unwinder)
		symbols->unwinder = unwinder_create(symbols);
	struct ch_unwinder *unwinder = symbols->unwinder;
	struct stack *stack = ch_map_get(&unwinder->stacks, (uintptr_t)thread).pointer;
	if (stack)
		return stack;
	find_activations(unwinder, thread);

	size_t count = 0;
	CH_FOR_EACH (activation, &unwinder->activations)
		count += activation->pc_info->level_count;
	struct ch_frame *frames = ch_arena_alloc(&symbols->arena, count, sizeof(*frames));
	stack = CH_ARENA_NEW(&symbols->arena, struct stack);
	stack->states = ch_arena_alloc(&symbols->arena, count, sizeof(*stack->states));
	stack->frames.items = frames;
	CH_FOR_EACH (activation, &unwinder->activations) {
		const struct ch_activation *kept =
		    ch_arena_copy(&symbols->arena, activation, 1, sizeof(*activation));
		for (size_t i = 0; i < kept->pc_info->level_count; i++) {
			size_t at = stack->frames.count++;
			stack->states[at] = (struct ch_frame_state){kept, &kept->pc_info->levels[i]};
			frames[at] = kept->pc_info->levels[i].frame;
			frames[at].pc = kept->pc;
			frames[at].is_signal = kept->is_signal;
			frames[at].stack = stack_range(symbols->process, kept);
		}
	}
	return ch_map_at(&unwinder->stacks, (uintptr_t)thread)->pointer = stack;
}

struct ch_frames ch_symbols_unwind(struct ch_symbols *symbols, const struct ch_thread *thread)
{
	return stack_of(symbols, thread)->frames;
}

const struct ch_frame_state *ch_unwind_state(struct ch_symbols *symbols,
                                             const struct ch_thread *thread, size_t frame)
{
	const struct stack *stack = stack_of(symbols, thread);
	return frame < stack->frames.count ? &stack->states[frame] : NULL;
}

bool ch_symbols_saved_registers(struct ch_symbols *symbols, const struct ch_thread *thread,
                                size_t frame, uint64_t registers[CH_MAX_REGISTERS])
{
	const struct ch_frame_state *state = ch_unwind_state(symbols, thread, frame);
	uint64_t saved = symbols->process->cpu->callee_saved;
	if (!state || (state->activation->registers.known & saved) != saved)
		return false;
	for (unsigned i = 0; i < CH_MAX_REGISTERS; i++)
		registers[i] = saved >> i & 1 ? state->activation->registers.values[i] : 0;
	return true;
}
