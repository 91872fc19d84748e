// glibc's record of a thread (struct pthread), recognised by its shape.
#pragma once

#include "base/process.h"

enum {
	CH_DESCRIPTOR_SIZE = 4096 // at most
};

struct ch_descriptor {
	uint64_t address;
	uint64_t thread_pointer;
	uint32_t thread_id; // 0 when the thread has ended, or libc never stored it
};

// Takes from the front of `run` all up to the next descriptor. False when there is none.
bool ch_descriptor_next(const struct ch_process *process, struct ch_run *run,
                        struct ch_descriptor *ret);
// The address of the descriptor that goes with a thread pointer, or 0.
uint64_t ch_descriptor_of(const struct ch_process *process, uint64_t thread_pointer);
// Fills in the thread pointers that the dump's writer left out, where a descriptor tells.
void ch_descriptor_recover_thread_pointers(struct ch_process *process);
