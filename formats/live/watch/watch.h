// Running a command to its end, and handing each process that is held to a worker. A worker is a
// child process: it keeps no other descendant waiting, and its failure cannot harm the command.
#pragma once

#include "formats/live/watch/family.h"
#include "formats/live/watch/launch.h"

enum {
	CH_WORKER_LATER = -1,
	// The exit code of a worker that has not let go, and asks to be started again when no other
	// runs. It may do so unless the hold `is_retried`.
	CH_WORKER_EXIT_RETRY = 75,
};

struct ch_watch_hooks {
	void *context;
	// Whether a process is held at its exit, and at each interval.
	bool (*is_chosen)(void *context, pid_t thread, bool is_command);
	// Whether a process is still traced, now that it has called exec.
	bool (*follows)(void *context, pid_t process, bool is_command);
	// Returns the child that it has forked, or 0. The hold lasts until that child ends or calls
	// ch_worker_let_go. Unless `is_alone`, it may return CH_WORKER_LATER, and is then asked again
	// when another worker has ended.
	pid_t (*start_worker)(void *context, const struct ch_hold *hold, bool is_alone);
	void (*end_worker)(void *context, pid_t worker, int status);
};

// What is zero is not asked for.
struct ch_watch_options {
	struct ch_launch launch; // its words, settings and limit
	struct ch_watch_hooks hooks;
	bool at_exit;
	ch_time timeout, interval;
	uint64_t rss_limit; // a process is held once, when it is first seen above this
	size_t most_workers;
};

struct ch_watch_result {
	int status;      // the command's, from wait
	int start_error; // an errno, if it could not start
	bool timed_out;
};

// The caller must have one thread, and is left with most signals blocked. Descendants that outlive
// the command are let go, unless it timed out or coreheap was told to end: then they are ended too.
struct ch_error *ch_watch(const struct ch_watch_options *options, struct ch_watch_result *ret);

// As fork, but the child dies with its parent.
pid_t ch_worker_fork(void);
void ch_worker_let_go(void);
