// Finding a thread-local variable of libc without symbols.
#pragma once

#include "heapwalk/glibc/state.h"

typedef CH_ARRAY(uint64_t) ch_glibc_words;

enum {
	CH_GLIBC_CERTAIN = 100
};

// How well a value suits the variable: from 0 to CH_GLIBC_CERTAIN. A rating of 1 counts only next
// to the thread's arena pointer. The ratings of all threads are added up.
typedef unsigned ch_glibc_rate(void *context, uint64_t value);

// Adds the variable's value in each thread to `values`, and that in threads which have ended or
// stayed in the parent of a fork to `parents`. False if no variable suits.
bool ch_glibc_read_thread_local(const struct ch_glibc *glibc, ch_glibc_rate *rate, void *context,
                                ch_glibc_words *values, ch_glibc_words *parents);
