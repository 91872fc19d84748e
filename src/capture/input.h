// A dump that is open, with all that an analysis of it needs.
#pragma once

#include "base/log.h"
#include "base/output.h"
#include "base/words.h"
#include "formats/live/live.h"
#include "formats/profile/profile.h"
#include "src/engine/analysis.h"

// The strings must outlive the input.
struct ch_input_options {
	const char *exe, *sysroot;
	ch_words debug_dirs, hints;
	unsigned jobs;
	bool no_cache;
};

struct ch_input {
	struct ch_input_options options;
	struct ch_file *file;
	struct ch_process *process;
	struct ch_profile *profile; // in place of the process
	struct ch_live *live;       // NULL unless the process was running
	struct ch_descriptions hints;
	char *cache_folder;
	bool suppresses_stacks;              // its leaks are to be matched with `leak:` lines
	struct ch_analysis_options analysis; // its detail is left to the caller
};

// Nothing is opened or checked yet.
struct ch_input *ch_input_create(struct ch_input_options options);

void ch_input_destroy(struct ch_input *input);
CH_DEFINE_AUTO(ch_input)

// Checks the options, and fills in `hints` and `analysis` from them.
struct ch_error *ch_input_prepare(struct ch_input *input);

// Opens and unpacks a file, a pipe or "-". `progress` may be NULL. Messages do not repeat the path.
struct ch_error *ch_input_open(struct ch_input *input, const char *path,
                               struct ch_progress *progress);

// Whether a file is open, and is a snapshot.
bool ch_input_is_snapshot(const struct ch_input *input);
struct ch_error *ch_input_read_snapshot(const struct ch_input *input, bool wants_graph,
                                        struct ch_snapshot **ret);
// A snapshot without a heap has every detail, since its dump would give no more.
bool ch_snapshot_has_detail(const struct ch_snapshot *snapshot, enum ch_detail detail);

// Reads the open file as a heap profile or as a dump.
struct ch_error *ch_input_read_file(struct ch_input *input);

// These read a running process into a prepared input. Its own root is the default sysroot.
struct ch_error *ch_input_read_live(struct ch_input *input, uint32_t pid, bool forks);
struct ch_error *ch_input_read_capture(struct ch_input *input, struct ch_capture *capture);

// Analyses the process, or the heap profile, whose analysis has only its snapshot.
struct ch_error *ch_input_analyze(const struct ch_input *input, struct ch_analysis **ret);

// Suppressing a leak by its stack also suppresses what it holds, which only the edges can tell.
// They are costly, so this analyses the process again only if they are needed. `is_required` is
// false for a snapshot that may be given suppressions later, and a large heap is then left without.
struct ch_error *ch_add_graph_for_suppressions(const struct ch_input *input, bool is_required,
                                               struct ch_analysis **analysis);

// Logs the snapshot's warnings, after `source` unless that is NULL, and whether it is partial.
void ch_log_snapshot(struct ch_log *log, const char *source, const struct ch_snapshot *snapshot);

// Says that any hints have no effect on the snapshot file at this path.
void ch_input_say_hints_are_late(const struct ch_input *input, const struct ch_log *log,
                                 const char *path);

// Writes the snapshot and commits the output.
struct ch_error *ch_snapshot_save(const struct ch_snapshot *snapshot, struct ch_output *output);
