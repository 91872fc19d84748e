// Why the kernel would not let a thread be traced. It says only EPERM, whatever the cause.
#pragma once

#include "base/error.h"
#include "formats/live/proc.h"

struct ch_refusal {
	struct ch_proc_status target, self;
	bool is_dumpable;
	int ptrace_scope; // 0 without Yama
};

struct ch_refusal ch_refusal_gather(pid_t thread);
struct ch_error *ch_refusal_explain(const struct ch_refusal *facts)
    __attribute__((returns_nonnull));
