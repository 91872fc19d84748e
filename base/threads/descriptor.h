// glibc's record of a thread (struct pthread), recognised by its shape.
#pragma once

#include "base/model/process.h"

enum {
	CH_DESCRIPTOR_SIZE = 4096, // at most
	CH_SMALLEST_STACK = 16 << 10,
};

struct ch_descriptor {
	uint64_t address;
	uint64_t thread_pointer;
	uint64_t node;      // its links in one of libc's lists of threads; 0 when it is on none
	uint32_t thread_id; // 0 when the thread has ended, or libc never stored it
};

// Takes from the front of `run` all up to the next descriptor. False when there is none.
bool ch_descriptor_next(const struct ch_process *process, struct ch_run *run,
                        struct ch_descriptor *ret);
// The address of the descriptor that goes with a thread pointer, or 0.
uint64_t ch_descriptor_of(const struct ch_process *process, uint64_t thread_pointer);
// The whole of the memory that the thread was given: guard, stack, static TLS and descriptor. False
// for the first thread, whose stack is the kernel's.
bool ch_descriptor_stack(const struct ch_process *process, uint64_t descriptor,
                         struct ch_range *block);
// At most, and without the surplus that libc reserves.
uint64_t ch_static_tls_size(const struct ch_process *process);
// Where the thread-locals of the libraries that were loaded at the start lie.
struct ch_range ch_static_tls(const struct ch_process *process, uint64_t thread_pointer);
// Fills in the thread pointers that the dump's writer left out, where a descriptor tells.
void ch_descriptor_recover_thread_pointers(struct ch_process *process);
