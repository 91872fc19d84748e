// Holding every thread of a process still. The kernel lets go of them when coreheap ends, however
// it ends, and they keep their signals. A process that was stopped before stays stopped.
#pragma once

#include "base/array.h"
#include "base/error.h"

#include <signal.h>

typedef CH_ARRAY(pid_t) ch_thread_ids;

struct ch_stop {
	pid_t pid;
	ch_thread_ids threads; // never empty; the main thread is first, unless it has ended
	siginfo_t signal;      // what the first thread is dying of, which puts it first; or all zero
	sigset_t former_mask;
	long options; // the PTRACE_O_* with which the threads are traced
};

// Replaces `ids` with the threads that /proc lists, ended or not.
void ch_list_threads(pid_t pid, ch_thread_ids *ids);

// The signal that a stopped thread was about to handle, or 0; -1 if it is not stopped.
int ch_held_signal(pid_t thread);

// Only the calling thread may use ptrace on the result, or destroy it.
struct ch_error *ch_stop_create(pid_t pid, struct ch_stop **ret);
// Whether the process is still held: SIGKILL ends it even so.
bool ch_stop_holds(const struct ch_stop *stop);
// Lets the threads run on.
void ch_stop_destroy(struct ch_stop *stop);
CH_DEFINE_AUTO(ch_stop)
