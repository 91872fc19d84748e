// Reading /proc. A thread's id serves there as well as a process's.
#pragma once

#include "base/text.h"

#include <stdint.h>
#include <sys/types.h>

// A descriptor for /proc/ID/NAME, or -1 with errno set.
int ch_proc_open(pid_t id, const char *name, int flags);
// Appends the whole of /proc/ID/NAME. False, with errno set, if it cannot be read.
bool ch_proc_read(pid_t id, const char *name, struct ch_text *text);

struct ch_proc_status {
	bool has_ended; // a zombie, or gone altogether
	pid_t process, tracer;
	pid_t inner_id; // what the thread calls itself, in its own pid namespace
	unsigned threads;
	uid_t users[3]; // real, effective and saved
	gid_t groups[3];
	uint64_t capabilities; // effective
	bool has_memory;       // a kernel thread has none
	pid_t parent;
	uint64_t resident; // bytes
	uint64_t caught;   // bit N - 1 is set if signal N has a handler
	uint64_t pending;  // likewise, if it waits for this very thread
	bool has_seccomp;
	bool is_held; // in a stop for its tracer
};

void ch_proc_parse_status(const char *text, pid_t id, struct ch_proc_status *ret);
// False if there is no such thread.
bool ch_proc_status(pid_t id, struct ch_proc_status *ret);

// Of the kernel's PF_* flags.
enum {
	CH_TASK_DUMPS_CORE = 0x200, // it took the fatal signal, whether or not a core is written
	CH_TASK_SIGNALED = 0x400,   // a signal or another thread ends it
};

// 0 if there is no such thread.
unsigned ch_proc_flags(pid_t thread);
// The number of the system call in which a thread sleeps or is stopped, or -1.
long ch_proc_system_call(pid_t thread);
// The path of the thread's executable, which the caller frees; or NULL.
char *ch_proc_program(pid_t thread);
