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
};

struct ch_input {
	struct ch_input_options options;
	struct ch_file *file;
	struct ch_process *process;
	struct ch_profile *profile; // in place of the process
	struct ch_live *live;       // NULL unless the process was running
	struct ch_descriptions hints;
	bool suppresses_stacks;              // its leaks are to be matched with `leak:` lines
	struct ch_analysis_options analysis; // its detail is left to the caller
};

// Nothing is opened or checked yet.
struct ch_input *ch_input_create(struct ch_input_options options);

void ch_input_destroy(struct ch_input *input);
CH_DEFINE_AUTO(ch_input)

// Checks the options, and fills in `hints` and `analysis` from them.
struct ch_error *ch_input_prepare(struct ch_input *input);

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
