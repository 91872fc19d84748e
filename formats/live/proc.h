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
};

void ch_proc_parse_status(const char *text, pid_t id, struct ch_proc_status *ret);
// False if there is no such thread.
bool ch_proc_status(pid_t id, struct ch_proc_status *ret);
