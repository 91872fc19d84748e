// What `run` is asked to do.
#pragma once

#include "formats/live/clock.h"
#include "src/capture/input.h"
#include "src/query/events.h"
#include "src/query/gates.h"

#include <sys/resource.h>

typedef void ch_event_hook(void *context, const struct ch_event *event,
                           const struct ch_snapshot *snapshot);

struct ch_run_options {
	ch_words command;
	struct rlimit open_files;  // for the command
	const char *folder;        // for the files; it must exist
	ch_words match, skip;      // globs for programs
	ch_time timeout, interval; // 0 for none
	struct ch_limit rss_over, sample;
	bool at_exit, keep_core, graph, sites, fork;

	struct ch_input *input; // unprepared; each worker gets its own copy
	struct ch_gates *gates;
	struct ch_log *log;
	// Called in a worker process, as soon as it has analysed a process.
	ch_event_hook *on_analysis;
	// Called for each event once the command has ended, before its gates are judged. The snapshot
	// is NULL if there is none.
	ch_event_hook *on_event;
	void *context;
};
