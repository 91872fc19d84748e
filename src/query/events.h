// The result of `run`: how the command ended, and each event at which a snapshot was due.
#pragma once

#include "base/array.h"

#include <stdbool.h>
#include <sys/types.h>

enum ch_cause {
	CH_CAUSE_CRASH,
	CH_CAUSE_EXIT,
	CH_CAUSE_TIMEOUT,
	CH_CAUSE_RSS,
	CH_CAUSE_INTERVAL,
};

// "crash", "exit", "timeout", "rss" or "every".
extern const char *const ch_cause_names[];

struct ch_event {
	enum ch_cause cause;
	pid_t pid;
	int signal;
	char *program;          // the executable's base name; never the arguments, which may be secret
	char *path, *core_path; // the second is NULL without --keep-core
	bool is_saved, is_core_saved;
};

struct ch_run_result {
	int status; // as a shell gives it
	bool timed_out;
	CH_ARRAY(struct ch_event) events; // in the order in which they came
};

// "server (pid 12) crashed with signal 6 (Aborted)". The caller frees it.
char *ch_event_headline(const struct ch_event *event);

void ch_event_release(struct ch_event *event);
void ch_run_result_release(struct ch_run_result *result);
