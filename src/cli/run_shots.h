// The snapshots that `run` takes, each by a worker of its own.
#pragma once

#include "formats/live/watch/watch.h"
#include "src/cli/input.h"

struct ch_shot {
	enum ch_hold_cause cause;
	pid_t pid, worker;
	int signal;
	char *program;          // the executable's base name; never the arguments, which may be secret
	char *path, *core_path; // the second is NULL without --keep-core
	uint64_t resident;      // the process's size, and so about that of its copy
	bool may_retry, is_saved;
};

struct ch_shots {
	struct ch_cli *cli;
	struct ch_input *input; // the options of every analysis; each worker has its own copy
	const char *folder;
	char started[32];
	CH_ARRAY(struct ch_shot) list; // in the order in which they were taken
};

// "crash", "exit", "timeout", "rss" or "every".
extern const char *const ch_shot_causes[];

struct ch_error *ch_shots_make_folder(const struct ch_cli *cli);
// Checks the options. Release the result even after an error.
struct ch_error *ch_shots_init(struct ch_cli *cli, struct ch_shots *shots);
void ch_shots_release(struct ch_shots *shots);

// The hooks of struct ch_watch_hooks.
pid_t ch_shots_start(void *context, const struct ch_hold *hold, bool is_alone);
void ch_shots_end(void *context, pid_t worker, int status);

// "server (pid 12) crashed with signal 6 (Aborted)". The caller frees it.
char *ch_shot_headline(const struct ch_shot *shot);
// Says on standard error that there is no snapshot, and destroys the error.
void ch_shot_lament(const struct ch_shot *shot, struct ch_error *error);
