// The threads and processes that descend from a launched command. They run on at once from every
// stop, but for a process that is to be held: one that crashes, one that exits and is wanted, and
// one that the caller asks for. Nothing here waits.
#pragma once

#include "formats/live/clock.h"
#include "formats/live/stop.h"

enum ch_hold_cause {
	CH_HOLD_CRASH, // it dies of a signal whose default action is to dump core
	CH_HOLD_EXIT,
	CH_HOLD_TIMEOUT, // this and the rest are the caller's, and the process lives on
	CH_HOLD_RSS,
	CH_HOLD_INTERVAL,
};

struct ch_hold {
	struct ch_stop stop; // it has no threads if they did not all stop in time
	enum ch_hold_cause cause;
	ch_time deadline;
	bool is_tentative; // so far only threads that an exec would have ended too
	bool is_spared;    // a crash that cannot end the process until that is no longer traced
	bool is_taken;
	bool is_retried; // it was taken before, in vain
};

enum ch_task_memory {
	CH_MEMORY_UNTOLD,   // the thread that made it has yet to report
	CH_MEMORY_BORROWED, // its parent's, between vfork and exec
	CH_MEMORY_OWN,
};

struct ch_task {
	pid_t id, process;
	enum ch_task_memory memory;
	int stop;         // the wait status of the stop in which it is kept, or 0
	siginfo_t signal; // the last that it was given
	ch_time signaled;
};

struct ch_family_policy {
	void *context;
	// Each is called while a thread of the process is stopped.
	bool (*wants_exit)(void *context, pid_t process, pid_t thread);
	bool (*follows_exec)(void *context, pid_t process); // if not, the process is let go
	void (*on_signal)(void *context, pid_t process, const siginfo_t *signal);
	void (*on_group_stop)(void *context, pid_t process);
};

// Set the policy, and leave the rest zero.
struct ch_family {
	struct ch_family_policy policy;
	CH_ARRAY(struct ch_task) tasks;
	CH_ARRAY(struct ch_hold) holds;
	bool is_leaving;
};

void ch_family_release(struct ch_family *family);

// Acts on what waitpid(-1, __WALL) gave. The end of a process that is not of the family does no
// harm.
void ch_family_handle(struct ch_family *family, pid_t thread, int status);
// Replaces `ids`.
void ch_family_processes(const struct ch_family *family, ch_thread_ids *ids);
bool ch_family_has(const struct ch_family *family, pid_t process);

// Starts to stop a process. False if it is held already.
bool ch_family_hold(struct ch_family *family, pid_t process, enum ch_hold_cause cause);
// A hold that is complete and was not taken before, or NULL; valid until the family next changes.
// While ch_family_is_gathering, ask again every millisecond or so.
const struct ch_hold *ch_family_take(struct ch_family *family);
bool ch_family_is_gathering(const struct ch_family *family);
// The process stays held, and ch_family_take gives its hold again, before any later one.
void ch_family_put_back(struct ch_family *family, pid_t process, bool was_tried);
// Lets the process of a hold that was taken run on, or die.
void ch_family_resume(struct ch_family *family, pid_t process);

// From now on, each thread is let go for good at its next stop, which this brings about.
void ch_family_leave(struct ch_family *family);
