// musl's record of a thread (struct pthread) on 64-bit CPUs, recognised by its shape. descriptor.h
// and parent_threads.h turn to it in a process that runs on musl.
#pragma once

#include "base/threads/descriptor.h"

struct ch_musl_thread {
	struct ch_descriptor descriptor;
	struct ch_range stack; // empty for the first thread, whose stack is the kernel's
	// What holds the descriptor: the guard, the stack, thread-locals and the values of keys. The
	// stack lies apart only if the program supplied it, and the rest would have taken much of it.
	struct ch_range block;
	uint64_t tls_modules; // how many have thread-locals
	bool is_mapped;       // musl made the block, and unmaps it when the thread is joined
	bool is_parents;      // the process is the child of a fork, which left this thread behind
};

// False if no such descriptor lies at the address.
bool ch_musl_thread_at(const struct ch_process *process, uint64_t address,
                       struct ch_musl_thread *ret);
// The same, for the one that goes with a thread pointer.
bool ch_musl_thread_of(const struct ch_process *process, uint64_t thread_pointer,
                       struct ch_musl_thread *ret);
// Takes from the front of `run` all up to the next descriptor. False when there is none.
bool ch_musl_thread_next(const struct ch_process *process, struct ch_run *run,
                         struct ch_musl_thread *ret);
// Whether the threads' descriptors are musl's.
bool ch_process_runs_on_musl(const struct ch_process *process);

// The address of a module's thread-locals in one thread, or 0. Modules count from 1.
uint64_t ch_musl_tls_block(const struct ch_process *process, uint64_t thread_pointer, uint64_t id);

// Whether the thread sent itself the fatal signal. musl's raise() blocks signals while it does so,
// and the signal arrives as it unblocks them.
bool ch_musl_thread_has_raised(const struct ch_process *process, const struct ch_thread *thread);
// One of the first four arguments, from 0, if the thread is in a system call of x86-64 or aarch64.
uint64_t ch_system_call_argument(const struct ch_process *process, const struct ch_thread *thread,
                                 unsigned index);
