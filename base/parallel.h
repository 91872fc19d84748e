// Running independent tasks on several threads.
#pragma once

#include <stddef.h>

// The number of CPUs that this process may use, by its affinity and its cgroup's quota.
unsigned ch_default_jobs(void);

// Calls `task` once for each index below `count`, on up to `jobs` threads, and waits for them.
// If threads cannot be started, the caller's thread does the work.
void ch_parallel_for(unsigned jobs, size_t count, void (*task)(void *context, size_t index),
                     void *context);

// The same for the stretches of a long array. One that is short is a single stretch. Each starts
// at a multiple of 64, and so has whole words of a bitmap.
void ch_parallel_stretches(unsigned jobs, size_t count,
                           void (*task)(void *context, size_t first, size_t end), void *context);

// As ch_alloc_column, for one that will be written all over. The threads share its page faults.
void *ch_alloc_column_now(unsigned jobs, size_t count, size_t size);
