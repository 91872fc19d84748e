// Opening dumps and snapshots under the common options. Errors name the file.
#pragma once

#include "base/file.h"
#include "formats/profile/profile.h"
#include "src/analysis/analysis.h"
#include "src/cli/cli.h"

// A dump that is open, with all that an analysis of it needs.
struct ch_input {
	struct ch_file *file;
	struct ch_process *process;
	struct ch_profile *profile; // in place of the process
	struct ch_live *live;       // NULL unless it came from --pid
	ch_hints hints;
	bool suppresses_stacks;              // its leaks are to be matched with `leak:` lines
	struct ch_analysis_options analysis; // its detail is left to the caller
};

// What `batch` has analysed. The functions below hand it over, once, for the operand that points to
// `path` itself.
struct ch_kept {
	const char *path;
	struct ch_input *input;
	struct ch_analysis *analysis;
	struct ch_snapshot *snapshot; // that of the analysis
};

// Checks the common options, and fills in `hints` and `analysis` from them.
struct ch_error *ch_input_prepare(const struct ch_cli *cli, struct ch_input *input);
// Takes a dump or a heap profile, whose analysis has only its snapshot. Refuses a snapshot.
struct ch_error *ch_input_open_source(struct ch_cli *cli, const char *path, struct ch_input **ret);
// Refuses a heap profile too.
struct ch_error *ch_input_open_dump(struct ch_cli *cli, const char *path, struct ch_input **ret);
void ch_input_destroy(struct ch_input *input);
CH_DEFINE_AUTO(ch_input)

// ch_analysis_create, with a line of progress on a terminal.
struct ch_error *ch_input_analyze(const struct ch_cli *cli, const char *path,
                                  struct ch_input *input, enum ch_detail detail,
                                  struct ch_analysis **ret);
// Prints and keeps the snapshot's warnings, and notes whether it is partial.
void ch_input_accept(struct ch_cli *cli, const char *source, const struct ch_snapshot *snapshot);

// Analyses a dump or reads a snapshot, and accepts the result. A snapshot that lacks the detail is
// refused with advice.
struct ch_error *ch_input_load(struct ch_cli *cli, const char *path, enum ch_detail detail,
                               struct ch_snapshot **ret);
// The same, with as much detail as the input has, up to `most`.
struct ch_error *ch_input_load_between(struct ch_cli *cli, const char *path, enum ch_detail least,
                                       enum ch_detail most, struct ch_snapshot **ret);
// The same, with the graph if suppressions by stack need it and the input has it.
struct ch_error *ch_input_load_for_stacks(struct ch_cli *cli, const char *path,
                                          struct ch_snapshot **ret);
// Keeps the input open, with all the detail that it has, and does not accept the result. Only for a
// dump does the analysis hold more than its snapshot; any of its blocks may then be inspected.
struct ch_error *ch_input_explore(struct ch_cli *cli, const char *path, struct ch_input **input,
                                  struct ch_analysis **ret);
// Says that any --hints have no effect on this snapshot.
void ch_input_say_hints_are_late(const struct ch_cli *cli, const char *path);
// The error of a command that cannot work from a heap profile.
struct ch_error *ch_input_refuse_profile(const struct ch_cli *cli, const char *path);
