// One run of the program: what the command line asked for, and what is to be said on the way out.
// A command is a row in commands.c and a file with its ch_run_* function.
#pragma once

#include "base/error.h"
#include "base/units.h"
#include "base/warnings.h"
#include "formats/live/clock.h"
#include "formats/live/live.h"
#include "src/cli/meter.h"

#include <sys/resource.h>

// An option that was not given is zero.
struct ch_number {
	bool is_set;
	uint64_t value; // for an option with choices, the index of the one chosen
};

typedef CH_ARRAY(const char *) ch_words;

enum ch_color_choice {
	CH_COLOR_AUTO,
	CH_COLOR_ALWAYS,
	CH_COLOR_NEVER,
};

enum ch_state_choice {
	CH_LIST_LIVE,
	CH_LIST_REACHABLE,
	CH_LIST_LEAKED,
	CH_LIST_UNKNOWN,
	CH_LIST_FREE,
};

enum ch_format_choice {
	CH_FORMAT_TSV,
	CH_FORMAT_NDJSON,
};

enum ch_rows_choice {
	CH_ROWS_TABLE,
	CH_ROWS_CSV,
	CH_ROWS_JSON,
};

enum ch_export_choice {
	CH_EXPORT_PPROF,
	CH_EXPORT_FOLDED,
	CH_EXPORT_HEAPSNAPSHOT,
};

struct ch_options {
	const char *exe, *sysroot;
	ch_words debug_dirs, hints, suppress, budgets;
	struct ch_number pid, jobs, rows, color;
	bool json, strict, quiet, timings, help, version;

	const char *output, *markdown, *junit, *filter, *type, *owner;
	struct ch_number by, depth, port, state, format;
	struct ch_limit fail_over, threshold;
	bool graph, invert, waste;

	const char *mark;
	struct ch_number manual;

	const char *timeout, *every;
	ch_words match, skip;
	struct ch_limit rss_over, sample, memory;
	bool at_exit, keep_core, sites;
	struct ch_number by_site; // the --by of commands that have one other key; 1 for the site
	bool allocated, blocks, lines, library_frames;
};

struct ch_cli {
	const struct ch_command *command; // NULL if none was named
	ch_words operands;                // as many as the command's row allows
	struct ch_options options;
	bool use_color;
	struct ch_meter *meter;   // NULL if no progress is to be shown
	char process_operand[32]; // "process 1234": with --pid, one operand points here
	struct ch_pause pause;    // its pid is 0 until that process has been read
	struct ch_kept *kept;     // under `batch`, the dump that has been analysed; otherwise NULL
	struct rlimit open_files; // the limit that coreheap was started with

	ch_warnings warnings; // of every input so far, for the JSON result
	bool partial;         // exit 3 under --strict
	bool tripped;         // exit 1
	int status;           // that of the command under `run`; unless 0, it comes before all else
};

void ch_cli_release(struct ch_cli *cli);

// Prints a warning, after `source` unless that is NULL, and keeps it.
void ch_cli_warn(struct ch_cli *cli, const char *source, const char *code, const char *message);
// Prints "coreheap: <text>" on standard error, escaped.
void ch_cli_say(const char *format, ...) __attribute__((format(printf, 1, 2)));
// How many of `count` rows to show: -n if given; else all as JSON, and `usual` as text.
size_t ch_cli_rows(const struct ch_cli *cli, size_t count, size_t usual);
// The value of an option that is a time. Without a `text`, the result is left alone.
struct ch_error *ch_cli_read_time(const char *option, const char *text, ch_time *ret);

#define ch_error_usage(...) ch_error_create(CH_ERROR_USAGE, __VA_ARGS__)

// Puts the path before the error's message. Passes NULL through.
static inline struct ch_error *ch_error_about(const char *path, struct ch_error *error)
{
	return error ? ch_error_wrap(error, "%s", path) : NULL;
}

struct ch_error *ch_run_batch(struct ch_cli *cli);
struct ch_error *ch_run_check(struct ch_cli *cli);
struct ch_error *ch_run_collect(struct ch_cli *cli);
struct ch_error *ch_run_diff(struct ch_cli *cli);
struct ch_error *ch_run_export(struct ch_cli *cli);
struct ch_error *ch_run_frag(struct ch_cli *cli);
struct ch_error *ch_run_help(struct ch_cli *cli);
struct ch_error *ch_run_info(struct ch_cli *cli);
struct ch_error *ch_run_leaks(struct ch_cli *cli);
struct ch_error *ch_run_list(struct ch_cli *cli);
struct ch_error *ch_run_report(struct ch_cli *cli);
struct ch_error *ch_run_run(struct ch_cli *cli);
struct ch_error *ch_run_serve(struct ch_cli *cli);
struct ch_error *ch_run_show(struct ch_cli *cli);
struct ch_error *ch_run_snap(struct ch_cli *cli);
struct ch_error *ch_run_sql(struct ch_cli *cli);
struct ch_error *ch_run_top(struct ch_cli *cli);
struct ch_error *ch_run_tree(struct ch_cli *cli);
struct ch_error *ch_run_why(struct ch_cli *cli);
