#include "heapwalk/common/calls_in_flight.h"

#include <elf.h>
#include <signal.h>

enum {
	NEARBY_WORDS = 32,          // the frames of a lock, a clock or a system call
	MOST_FRAME_WORDS = 1 << 20, // that are read for all threads
};

bool ch_thread_holds(const struct ch_process *process, const struct ch_thread *thread,
                     uint64_t value)
{
	for (unsigned i = 0; i < process->cpu->register_count; i++)
		if (thread->registers[i] == value)
			return true;
	return false;
}

bool ch_thread_has_faulted(const struct ch_process *process, const struct ch_thread *thread)
{
	return thread == process->threads.items &&
	       (process->signal == SIGSEGV || process->signal == SIGBUS);
}

// Its id and the signal are arguments of the system call. Not every CPU's dumps tell of those.
bool ch_thread_has_raised(const struct ch_process *process, const struct ch_thread *thread)
{
	bool may_be_in_system_call =
	    thread->is_in_system_call || process->cpu->prstatus_system_call == CH_NO_REGISTER;
	return thread == process->threads.items && process->signal && may_be_in_system_call &&
	       ch_thread_holds(process, thread, thread->id) &&
	       ch_thread_holds(process, thread, process->signal);
}

static void add_code(const struct ch_process *process, const struct ch_module *module,
                     ch_ranges *code)
{
	ch_ranges variables = {0};
	ch_module_variables(process, module, &variables);
	for (struct ch_range rest = module->extent, gap; ch_ranges_next_gap(&variables, &rest, &gap);)
		CH_PUSH(code, gap);
	CH_ARRAY_RELEASE(&variables);
}

// 0 if the dump lacks it.
static uint64_t stack_word(const struct ch_process *process, const struct ch_thread *thread,
                           int64_t index)
{
	const struct ch_cpu *cpu = process->cpu;
	uint64_t address = thread->registers[cpu->stack_pointer] + index * cpu->word_size, word;
	return ch_memory_word(&process->memory, address, &word) ? word : 0;
}

static enum ch_call_evidence evidence_of(const struct ch_process *process,
                                         const struct ch_thread *thread, const ch_ranges *code)
{
	if (ch_ranges_contain(code, thread->pc))
		return CH_CALL_RUNNING;
	if (ch_ranges_contain(code, stack_word(process, thread, 0)))
		return CH_CALL_CALLER;
	// The allocator's frames are then kilobytes up the stack.
	const struct ch_module *loader = ch_process_module(process, ch_process_auxv(process, AT_BASE));
	if (loader && !thread->is_in_system_call && ch_range_contains(loader->extent, thread->pc))
		return CH_CALL_BINDING;
	for (unsigned i = 1; i < NEARBY_WORDS; i++)
		if (ch_ranges_contain(code, stack_word(process, thread, i)))
			return CH_CALL_NEARBY;
	// Where calls leave the return address in a register, a leaf function has no frame.
	for (unsigned i = 0; i < process->cpu->register_count; i++)
		if (ch_ranges_contain(code, thread->registers[i]))
			return CH_CALL_NEARBY;
	return CH_CALL_NO_EVIDENCE;
}

static void add_held(const struct ch_process *process, struct ch_call call,
                     const struct ch_call_rules *rules, ch_ranges *held)
{
	const struct ch_cpu *cpu = process->cpu;
	// During a system call, the registers that a call does not preserve are left from anything.
	bool is_waiting = call.thread->is_in_system_call;
	for (unsigned i = 0; i < cpu->register_count; i++)
		if (!is_waiting || cpu->callee_saved >> i & 1)
			ch_ranges_add(held, call.thread->registers[i], call.thread->registers[i] + 1);
	// Most threads of any process are waiting, and their frames hold what their last calls left.
	if (is_waiting && rules->least == CH_CALL_NO_EVIDENCE && call.evidence < CH_CALL_CALLER)
		return;
	// Only the innermost function can be using the red zone.
	int64_t below = call.evidence == CH_CALL_RUNNING ? cpu->red_zone / cpu->word_size : 0;
	for (int64_t i = -below; i < rules->frame_words; i++) {
		uint64_t word = stack_word(process, call.thread, i);
		if (word)
			ch_ranges_add(held, word, word + 1);
	}
}

struct ch_calls ch_calls_find(const struct ch_process *process, const struct ch_module *module,
                              const struct ch_call_rules *rules)
{
	ch_ranges code = {0};
	CH_FOR_EACH (other, &process->modules)
		if (module ? other == module : ch_module_is_named(other, rules->library))
			add_code(process, other, &code);
	ch_ranges_normalize(&code);
	// Where the allocator is linked in, the module's code is mostly the program's.
	bool is_library = !module || ch_module_is_named(module, rules->library);

	struct ch_calls calls = {.has_unknown_thread = !process->threads.count};
	CH_FOR_EACH (thread, &process->threads) {
		if (!thread->has_registers) {
			calls.has_unknown_thread = true;
			continue;
		}
		struct ch_call call = {thread, evidence_of(process, thread, &code)};
		if (call.evidence < rules->least || ch_thread_has_raised(process, thread) ||
		    (rules->is_outside && rules->is_outside(process, thread)))
			continue;
		calls.is_seen |= is_library && call.evidence == CH_CALL_RUNNING;
		if (rules->faults_on_damage && ch_thread_has_faulted(process, thread))
			continue;
		if (calls.threads.count * rules->frame_words >= MOST_FRAME_WORDS) {
			calls.has_unknown_thread = true;
			break;
		}
		CH_PUSH(&calls.threads, call);
		add_held(process, call, rules, &calls.held);
	}
	ch_ranges_normalize(&calls.held);
	CH_ARRAY_RELEASE(&code);
	return calls;
}

void ch_calls_release(struct ch_calls *calls)
{
	CH_ARRAY_RELEASE(&calls->threads);
	CH_ARRAY_RELEASE(&calls->held);
}

bool ch_calls_may_hold(const struct ch_calls *calls, uint64_t address, uint64_t size)
{
	return calls->has_unknown_thread || ch_ranges_overlap(&calls->held, address, address + size);
}

bool ch_calls_excuse(struct ch_calls *calls, uint64_t address, uint64_t size)
{
	bool is_held = ch_calls_may_hold(calls, address, size);
	calls->is_seen |= is_held;
	return is_held;
}

void ch_calls_warn(const struct ch_calls *calls, struct ch_walk *walk, const char *effect)
{
	if (calls->is_seen)
		ch_warn(walk->warnings, CH_WARNING_HEAP_IN_FLUX,
		        "%s: a thread was inside malloc or free; %s", walk->allocator.name, effect);
}
