// One run of the program: what the command line asked for, and what is to be said on the way out.
#pragma once

#include "base/error.h"
#include "base/units.h"
#include "base/words.h"
#include "formats/live/clock.h"
#include "src/cli/meter.h"
#include "src/render/display.h"

#include <sys/resource.h>

// An option that was not given is zero.
struct ch_number {
	bool is_set;
	uint64_t value; // for an option with choices, the index of the one chosen
};

enum ch_color_choice {
	CH_COLOR_AUTO,
	CH_COLOR_ALWAYS,
	CH_COLOR_NEVER,
};

struct ch_options {
	const char *exe, *sysroot;
	ch_words debug_dirs, hints, suppress, budgets;
	struct ch_number pid, jobs, rows, color;
	bool fork, no_cache, json, strict, quiet, timings, help, version;

	const char *output, *markdown, *junit, *filter, *type, *owner, *since;
	struct ch_number by, depth, port, state, format;
	struct ch_limit fail_over, fail_over_used, threshold;
	bool graph, invert, waste, objects;

	const char *as, *pointer, *bytes;
	bool full;

	const char *mark;
	struct ch_number manual;

	const char *timeout, *every;
	ch_words match, skip;
	struct ch_limit rss_over, sample, memory;
	bool at_exit, keep_core, sites;
	struct ch_number by_site; // the --by of commands that have one other key; 1 for the site
	bool allocated, blocks, lines, library_frames;
};

struct ch_analysis;
struct ch_command;
struct ch_input;
struct ch_snapshot;

struct ch_cli {
	const struct ch_command *command; // NULL if none was named
	ch_words operands;                // as many as the command's row allows
	struct ch_options options;
	char process_operand[32];   // "process 1234": with --pid, one operand points here
	struct rlimit open_files;   // the limit that coreheap was started with
	const struct ch_cli *batch; // the `batch` that this is a line of, or NULL

	struct ch_display display;
	struct ch_meter *meter; // NULL if no progress is to be shown
	struct ch_log log;
	struct ch_pause pause;

	// What load.h has loaded.
	CH_ARRAY(struct ch_snapshot *) snapshots;
	struct ch_input *input; // of the analysis
	struct ch_analysis *analysis;

	bool tripped; // exit 1
	int status;   // that of the command under `run`; unless 0, it comes before all else
};

void ch_cli_release(struct ch_cli *cli);

// Prints "coreheap: <text>" on standard error, escaped.
void ch_cli_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Whether long strings are to be shown whole: with --full, or with -n 0.
static inline bool ch_cli_wants_full_text(const struct ch_cli *cli)
{
	return cli->options.full || (cli->options.rows.is_set && !cli->options.rows.value);
}

// How many rows to give of a result that may have one for every block. JSON is built in memory, so
// it too has a usual number.
static inline size_t ch_cli_rows_of_many(const struct ch_cli *cli, size_t usual)
{
	return cli->options.json && !cli->options.rows.is_set
	           ? 100000
	           : ch_display_rows(&cli->display, SIZE_MAX, usual);
}

// Whether --strict refuses the result, which ch_dispatch then reports.
bool ch_cli_is_refused(const struct ch_cli *cli);

// The value of an option that is a time. Without a `text`, the result is left alone.
struct ch_error *ch_cli_read_time(const char *option, const char *text, ch_time *ret);
