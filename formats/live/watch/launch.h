// Starting a command that is traced from its first instruction, with all that it starts in turn.
// The kernel kills them if the caller ends without letting them go.
#pragma once

#include "base/error.h"

#include <signal.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/resource.h>

enum {
	CH_LAUNCH_OPTIONS = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
	                    PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT | PTRACE_O_EXITKILL
};

struct ch_launch {
	char *const *words;       // ends with NULL; the first is looked up in PATH
	char *const *settings;    // NAME=value, added to the environment; ends with NULL
	sigset_t mask;            // the signals that the command starts with blocked
	bool ignores_children;    // it starts with SIGCHLD ignored
	struct rlimit open_files; // its RLIMIT_NOFILE
};

// Fails, with nothing started, where ptrace is denied. `failure` receives a descriptor for
// ch_launch_failure.
struct ch_error *ch_launch(const struct ch_launch *launch, int *failure, pid_t *ret);
// Once the command has ended: the errno for which it could not start, or 0. It has then exited with
// 127 if it was not found, and else with 126. Closes the descriptor.
int ch_launch_failure(int failure);
