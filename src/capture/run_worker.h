// What a worker of `run` does with a process that is held.
#pragma once

#include "src/capture/run_options.h"

// Says that the event has no snapshot, and destroys the error.
void ch_event_say_failure(const struct ch_log *log, const struct ch_event *event,
                          struct ch_error *error);

// Copies the process, lets it go, saves its files, and reports, whatever happens. Returns the
// worker's exit code.
int ch_run_worker(const struct ch_run_options *options, struct ch_event *event,
                  struct ch_capture *capture, struct ch_fork *copy, bool may_retry);
