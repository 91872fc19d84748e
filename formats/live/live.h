// A running process as an input. It is stopped, copied to a temporary core, and let go before
// anything is analysed.
#pragma once

#include "base/file.h"
#include "base/model/pause.h"
#include "base/model/process.h"
#include "formats/live/fork.h"
#include "formats/live/stop.h"

struct ch_live {
	struct ch_pause pause;
	// Where the process's own paths start, if it has a root of its own; or NULL.
	char *root;
	// Both are held open, so that they outlast the process; or -1.
	int root_fd, executable_fd;
};

// `file` and `ret` must outlive `process`. Messages do not repeat the pid.
struct ch_error *ch_live_read(uint32_t pid, bool forks, unsigned jobs, struct ch_file **file,
                              struct ch_process **process, struct ch_live **ret);
void ch_live_destroy(struct ch_live *live);
CH_DEFINE_AUTO(ch_live)

// The steps of ch_live_read, for a caller that holds the process itself. Only the first two are
// bound to the tracer: a child that it forks may take the others.
struct ch_capture;

struct ch_error *ch_capture_create(const struct ch_stop *stop, struct ch_capture **ret);
// Optional: has the process fork, so that most of its memory can be read later. As ch_fork_create,
// it may give neither an error nor a copy. The copy must outlive ch_capture_copy_rest.
struct ch_error *ch_capture_fork(struct ch_capture *capture, const struct ch_stop *stop,
                                 struct ch_fork **ret);
// After this, the process may be let go.
struct ch_error *ch_capture_copy(struct ch_capture *capture, unsigned jobs);
// Reads the forked copy, if there is one.
struct ch_error *ch_capture_copy_rest(struct ch_capture *capture, unsigned jobs);
struct ch_error *ch_capture_read(struct ch_capture *capture, struct ch_file **file,
                                 struct ch_process **process, struct ch_live **ret);
void ch_capture_destroy(struct ch_capture *capture);
CH_DEFINE_AUTO(ch_capture)
