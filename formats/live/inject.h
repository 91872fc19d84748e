// Making a traced thread run a system call of coreheap's choice. The thread must be stopped, with
// PTRACE_O_TRACESYSGOOD set: without that, the death of its tracer would send it a SIGTRAP.
#pragma once

#include "formats/live/stub.h"

// Both are false if the thread has ended, or is not of coreheap's word size.
bool ch_registers_get(pid_t thread, ch_registers *ret);
bool ch_registers_set(pid_t thread, const ch_registers *registers);

// Waits for a thread's next stop, and leaves that to be collected. The result is as bits 8 and up
// of a wait status; or -1 if the thread has ended, or is about to.
int ch_await_stop(pid_t thread);

// Lets a thread that is about to exit do so, and collects it.
void ch_run_to_end(pid_t thread);

// Runs the call at `pc`, which must hold the instruction for that, and stops the thread as it
// returns. The result is the kernel's, or -ESRCH; that of a clone is the id that coreheap sees.
int64_t ch_inject(pid_t thread, uint64_t pc, struct ch_system_call call);

// Takes a thread from a system call to a stop like that of PTRACE_INTERRUPT. The kernel restarts an
// interrupted call only on the way out of such a stop.
bool ch_interrupt_again(pid_t thread);

// Lets a thread that stands at a system call enter it, and interrupts it there. False if a signal
// came first, which the thread then holds.
bool ch_reenter_call(pid_t thread);
