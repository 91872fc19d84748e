// One of the process's own threads is borrowed for a single clone(). The steps are so ordered that
// after any of them, that thread can be let go and finds its own way back through the stub.
#include "formats/live/helper_thread.h"

#include "formats/live/inject.h"
#include "formats/live/padding.h"
#include "formats/live/proc.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

// Requests of Linux 5.13 and 6.4, which the headers of older systems lack.
#define GET_RSEQ 0x420f
#define GET_USER_DISPATCH 0x4211

#define BIT(signal) (UINT64_C(1) << ((signal)-1))
#define FAULTS (BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGILL) | BIT(SIGTRAP) | BIT(SIGFPE) | BIT(SIGSYS))

// The kernel aborts a restartable sequence only if it finds the thread inside as it runs again.
static bool may_be_in_rseq(pid_t thread, int memory, uint64_t pc)
{
	struct {
		uint64_t area, rest[2];
	} rseq;
	if (ptrace(GET_RSEQ, thread, sizeof(rseq), &rseq) < 0)
		return ch_proc_system_call(thread) < 0;
	struct {
		uint64_t version_and_flags, start, size;
	} section;
	uint64_t address; // rseq_cs, which follows two CPU numbers
	return rseq.area && pread(memory, &address, sizeof(address), rseq.area + 8) > 0 && address &&
	       pread(memory, &section, sizeof(section), address) == sizeof(section) &&
	       pc - section.start < section.size;
}

// Syscall User Dispatch would answer the stub's calls with SIGSYS.
static bool dispatches_calls(pid_t thread)
{
	struct {
		uint64_t mode, rest[3];
	} dispatch;
	return ptrace(GET_USER_DISPATCH, thread, sizeof(dispatch), &dispatch) == 0 && dispatch.mode;
}

// The handler of a signal that is held, or of a fault, must see the thread's own registers.
static bool can_lend(pid_t thread, int memory, ch_registers *registers)
{
	struct ch_proc_status status;
	return ch_held_signal(thread) == 0 && ch_registers_get(thread, registers) &&
	       ch_proc_status(thread, &status) && !status.has_seccomp && !(status.pending & FAULTS) &&
	       !may_be_in_rseq(thread, memory, ch_registers_pc(registers)) &&
	       !dispatches_calls(thread) && ch_stub_suits(thread, registers);
}

// A stub that an earlier coreheap left may still have a thread in it.
static bool is_in_use(const struct ch_stop *stop, uint64_t address)
{
	CH_FOR_EACH (thread, &stop->threads) {
		ch_registers registers;
		if (ch_registers_get(*thread, &registers) &&
		    ch_registers_pc(&registers) - address < CH_STUB_WORDS * sizeof(uint64_t))
			return true;
	}
	return false;
}

// The vdso is tried first: once a page of a file has been written to, every later
// core of the process holds that whole mapping.
static bool place_stub(const struct ch_stop *stop, int memory,
                       const struct ch_live_mappings *mappings, const ch_registers *registers,
                       uint64_t mask, struct ch_helper_thread *helper)
{
	for (int in_file = 0; in_file < 2; in_file++) {
		for (size_t i = mappings->list.count; i--;) {
			const struct ch_live_mapping *mapping = &mappings->list.items[i];
			if ((mapping->path != NULL) != in_file)
				continue;
			size_t size = sizeof(helper->covered);
			uint64_t address = ch_padding_find(memory, mappings, mapping, size);
			if (address && ch_stub_make(address, registers, mask, &helper->stub) &&
			    pread(memory, helper->covered, size, address) == (ssize_t)size &&
			    !is_in_use(stop, address))
				return true;
		}
	}
	return false;
}

static bool write_words(const struct ch_helper_thread *helper, const uint64_t *words, size_t first)
{
	for (size_t i = first; i < CH_STUB_WORDS; i++) {
		uint64_t address = helper->stub.call + i * sizeof(*words);
		if (ptrace(PTRACE_POKETEXT, helper->lender, address, words[i]) != 0)
			return false;
	}
	return true;
}

// The new thread inherits the mask, and must never run a handler.
static int64_t clone_thread(const struct ch_helper_thread *helper, const ch_registers *registers,
                            uint64_t mask)
{
	pid_t thread = helper->lender;
	struct ch_system_call call = {
	    SYS_clone, {CLONE_THREAD | CLONE_SIGHAND | CLONE_VM | CLONE_FS | CLONE_FILES}};
	ch_registers returning = *registers;
	ch_registers_set_call(&returning, helper->stub.restore, &call);
	uint64_t all = UINT64_MAX;
	int64_t id = -ESRCH;
	if (ch_registers_set(thread, &returning) &&
	    ptrace(PTRACE_SETSIGMASK, thread, sizeof(all), &all) == 0)
		id = ch_inject(thread, helper->stub.clone, call);
	if (id != -ESRCH)
		ch_interrupt_again(thread);
	ptrace(PTRACE_SETSIGMASK, thread, sizeof(mask), &mask);
	ch_registers_set(thread, registers);
	return id;
}

// False if the thread is not to be borrowed now.
static bool prepare(const struct ch_stop *stop, pid_t thread, int memory, ch_registers *registers)
{
	long options = stop->options | PTRACE_O_TRACECLONE | PTRACE_O_TRACESYSGOOD;
	if (!can_lend(thread, memory, registers) || ptrace(PTRACE_SETOPTIONS, thread, NULL, options))
		return false;
	return !ch_stub_must_reenter(thread, registers) ||
	       (ch_reenter_call(thread) && can_lend(thread, memory, registers));
}

struct ch_error *ch_helper_thread_start(const struct ch_stop *stop, int memory,
                                        const struct ch_live_mappings *mappings,
                                        struct ch_helper_thread *ret)
{
	*ret = (struct ch_helper_thread){0};
	CH_FOR_EACH (thread, &stop->threads) {
		ch_registers registers;
		uint64_t mask;
		if (!prepare(stop, *thread, memory, &registers) ||
		    ptrace(PTRACE_GETSIGMASK, *thread, sizeof(mask), &mask) != 0 ||
		    !place_stub(stop, memory, mappings, &registers, mask, ret))
			continue;
		ret->lender = *thread;
		if (!write_words(ret, ret->stub.words, 0))
			return ch_error_system("cannot write to its memory");
		int64_t id = clone_thread(ret, &registers, mask);
		if (ch_stub_must_reenter(*thread, &registers))
			ch_reenter_call(*thread);
		if (id < 0) {
			ch_helper_thread_remove_stub(ret, false);
			errno = (int)-id;
			return ch_error_system("it cannot start a thread");
		}
		ret->id = (pid_t)id;
		break;
	}
	return NULL;
}

void ch_helper_thread_remove_stub(const struct ch_helper_thread *helper, bool lives_on)
{
	size_t needed = (helper->stub.clone - helper->stub.call) / sizeof(uint64_t);
	write_words(helper, helper->covered, lives_on ? needed : 0);
}
