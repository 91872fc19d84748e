// The snapshots that `run` takes, each by a worker process of its own.
#pragma once

#include "formats/live/watch/family.h"
#include "src/capture/run_options.h"

struct ch_run_job {
	struct ch_event event;
	pid_t worker;         // 0 once it has ended
	struct ch_fork *copy; // or NULL
	uint64_t copy_size;   // an estimate
};

struct ch_run_jobs {
	const struct ch_run_options *options;
	char started[32];
	CH_ARRAY(struct ch_run_job) list; // in the order of their events
};

void ch_run_jobs_init(struct ch_run_jobs *jobs, const struct ch_run_options *options);

// Moves the events into the result, and releases the rest.
void ch_run_jobs_finish(struct ch_run_jobs *jobs, struct ch_run_result *result);

// The hooks of struct ch_watch_hooks. Their context is a ch_run_jobs.
pid_t ch_run_jobs_start(void *context, const struct ch_hold *hold, bool is_alone);

void ch_run_jobs_end(void *context, pid_t worker, int status);
