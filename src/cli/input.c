#include "src/cli/input.h"

#include "base/parallel.h"
#include "formats/dump.h"
#include "formats/snapshot.h"
#include "formats/unpack/unpack.h"
#include "src/analysis/profile.h"
#include "src/cli/commands.h"
#include "src/cli/graph.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	MOST_JOBS = 256
};

void ch_input_destroy(struct ch_input *input)
{
	if (!input)
		return;
	ch_process_destroy(input->process);
	ch_profile_destroy(input->profile);
	ch_file_destroy(input->file);
	ch_live_destroy(input->live);
	ch_hints_release(&input->hints);
	free(input);
}

// A mistyped path would otherwise cost names in silence.
static struct ch_error *check_path(const char *option, const char *path, bool is_folder)
{
	struct stat status;
	if (path && stat(path, &status) != 0)
		return ch_error_system("%s %s", option, path);
	if (path && (is_folder ? !S_ISDIR(status.st_mode) : !S_ISREG(status.st_mode)))
		return ch_error_create(CH_ERROR_SYSTEM, "%s %s: this is not a %s", option, path,
		                       is_folder ? "folder" : "regular file");
	return NULL;
}

static const char *name_of(const char *operand)
{
	return strcmp(operand, "-") == 0 ? "standard input" : operand;
}

static unsigned jobs_of(const struct ch_cli *cli)
{
	uint64_t jobs = cli->options.jobs.value ? cli->options.jobs.value : ch_default_jobs();
	return CH_MIN(jobs, MOST_JOBS);
}

static bool is_kept(const struct ch_cli *cli, const char *operand)
{
	return cli->kept && operand == cli->kept->path;
}

static bool holds_snapshot(const struct ch_input *input)
{
	return input->file && ch_is_snapshot(input->file->bytes, input->file->size);
}

// Replaces the operand with what messages call it. A process is left for read_dump, so that it is
// not stopped before the options have been checked.
static struct ch_error *open_file(const struct ch_cli *cli, const char **operand,
                                  struct ch_input *input)
{
	if (*operand == cli->process_operand)
		return NULL;
	struct ch_unpack_options options = {jobs_of(cli), ch_meter_progress(cli->meter)};
	struct ch_error *error = ch_unpack_path(*operand, &options, &input->file);
	*operand = name_of(*operand);
	return ch_error_about(*operand, error);
}

static struct ch_error *read_process(struct ch_cli *cli, struct ch_input *input)
{
	CH_TRY(ch_live_read(cli->options.pid.value, input->analysis.jobs, &input->file, &input->process,
	                    &input->live));
	if (!cli->options.sysroot)
		input->analysis.symbols.sysroot = input->live->root;
	struct ch_pause pause = cli->pause = input->live->pause;
	if (!cli->options.quiet)
		ch_cli_say("paused process %u for %.1f ms to copy %s", pause.pid,
		           pause.microseconds / 1000.0, ch_size_figure(pause.bytes).text);
	return NULL;
}

struct ch_error *ch_input_prepare(const struct ch_cli *cli, struct ch_input *input)
{
	const struct ch_options *options = &cli->options;
	CH_TRY(check_path("--exe", options->exe, false));
	CH_TRY(check_path("--sysroot", options->sysroot, true));
	CH_FOR_EACH (folder, &options->debug_dirs)
		CH_TRY(check_path("--debug-dir", *folder, true));
	CH_FOR_EACH (hints, &options->hints)
		CH_TRY(ch_hints_read(*hints, &input->hints));

	unsigned jobs = jobs_of(cli);
	const char *servers = getenv("DEBUGINFOD_URLS");
	input->analysis = (struct ch_analysis_options){
	    .symbols = {.executable = options->exe,
	                .sysroot = options->sysroot,
	                .debug_dirs = options->debug_dirs.items,
	                .debug_dir_count = options->debug_dirs.count,
	                .uses_debuginfod = servers && *servers,
	                .jobs = jobs},
	    .hints = input->hints.count ? &input->hints : NULL,
	    .jobs = jobs,
	};
	return NULL;
}

static struct ch_error *read_dump(struct ch_cli *cli, const char *path, struct ch_input *input)
{
	CH_TRY(ch_input_prepare(cli, input));
	if (input->file && ch_is_profile(input->file->bytes, input->file->size))
		return ch_error_about(path, ch_profile_read(input->file, &input->profile));
	return ch_error_about(path, input->file ? ch_dump_read(input->file, &input->process)
	                                        : read_process(cli, input));
}

struct ch_error *ch_input_open_source(struct ch_cli *cli, const char *path, struct ch_input **ret)
{
	if (is_kept(cli, path)) {
		*ret = CH_MOVE(cli->kept->input);
		return NULL;
	}
	CH_AUTO(ch_input) *input = CH_NEW(struct ch_input);
	CH_TRY(open_file(cli, &path, input));
	if (holds_snapshot(input))
		return ch_error_create(CH_ERROR_UNSUPPORTED,
		                       "%s: this is a snapshot, and %s needs the dump itself", path,
		                       cli->command->name);
	CH_TRY(read_dump(cli, path, input));
	*ret = CH_MOVE(input);
	return NULL;
}

struct ch_error *ch_input_open_dump(struct ch_cli *cli, const char *path, struct ch_input **ret)
{
	CH_AUTO(ch_input) *input = NULL;
	CH_TRY(ch_input_open_source(cli, path, &input));
	if (input->profile)
		return ch_input_refuse_profile(cli, path);
	*ret = CH_MOVE(input);
	return NULL;
}

struct ch_error *ch_input_analyze(const struct ch_cli *cli, const char *path,
                                  struct ch_input *input, enum ch_detail detail,
                                  struct ch_analysis **ret)
{
	if (is_kept(cli, path)) {
		*ret = CH_MOVE(cli->kept->analysis);
		return NULL;
	}
	if (input->profile) {
		if (cli->options.hints.count && !cli->options.quiet)
			ch_cli_say("%s: hints have no effect on a heap profile, which holds no pointers",
			           name_of(path));
		*ret = CH_NEW(struct ch_analysis);
		(*ret)->snapshot = ch_profile_analyze(input->profile, &input->analysis.symbols);
		return NULL;
	}
	input->analysis.progress = ch_meter_progress(cli->meter);
	input->analysis.detail = detail;
	struct ch_error *error = ch_analysis_create(input->process, &input->analysis, ret);
	ch_progress_end(input->analysis.progress);
	return ch_error_about(name_of(path), error);
}

void ch_input_accept(struct ch_cli *cli, const char *source, const struct ch_snapshot *snapshot)
{
	// `batch` has printed the warnings of its own dump.
	bool is_quiet = cli->options.quiet;
	cli->options.quiet |= cli->kept && snapshot == cli->kept->snapshot;
	CH_FOR_EACH (warning, &snapshot->warnings)
		ch_cli_warn(cli, source, warning->code, warning->message);
	cli->options.quiet = is_quiet;
	cli->partial |=
	    !snapshot->complete || !(snapshot->allocators.count || snapshot->sites.is_profile);
}

void ch_input_say_hints_are_late(const struct ch_cli *cli, const char *path)
{
	if (cli->options.hints.count && !cli->options.quiet)
		ch_cli_say("%s: hints do not change a snapshot; give them to `coreheap snap`", path);
}

static struct ch_error *decode_snapshot(const struct ch_file *file, bool wants_graph,
                                        struct ch_snapshot **ret)
{
	if (file->cut_container)
		return ch_error_create(CH_ERROR_MISSING, "the %s data around the snapshot is cut short",
		                       file->cut_container);
	return ch_snapshot_read(file->bytes, file->size, wants_graph, ret);
}

static struct ch_error *read_snapshot(const struct ch_cli *cli, const struct ch_file *file,
                                      enum ch_detail least, enum ch_detail most,
                                      struct ch_snapshot **ret)
{
	CH_AUTO(ch_snapshot) *snapshot = NULL;
	CH_TRY(decode_snapshot(file, most != CH_DETAIL_TOTALS, &snapshot));
	bool has_detail = least == CH_DETAIL_TOTALS || !snapshot->allocators.count ||
	                  (least == CH_DETAIL_BLOCKS ? snapshot->has_blocks : !!snapshot->edges.first);
	if (!has_detail)
		return ch_error_create(CH_ERROR_MISSING,
		                       "this snapshot holds only totals; give %s the dump, or a snapshot "
		                       "made with `coreheap snap --graph DUMP`",
		                       cli->command->name);
	*ret = CH_MOVE(snapshot);
	return NULL;
}

static struct ch_error *load(struct ch_cli *cli, const char *path, enum ch_detail least,
                             enum ch_detail most, bool suppresses_stacks, struct ch_snapshot **ret)
{
	if (is_kept(cli, path)) {
		*ret = CH_MOVE(cli->kept->analysis->snapshot);
		ch_input_accept(cli, ch_command_compares(cli->command) ? path : NULL, *ret);
		return NULL;
	}
	CH_AUTO(ch_input) *input = CH_NEW(struct ch_input);
	CH_TRY(open_file(cli, &path, input));
	if (holds_snapshot(input)) {
		CH_TRY(
		    ch_error_about(path, read_snapshot(cli, input->file, least,
		                                       suppresses_stacks ? CH_DETAIL_GRAPH : most, ret)));
		ch_input_say_hints_are_late(cli, path);
	} else {
		CH_TRY(read_dump(cli, path, input));
		CH_AUTO(ch_analysis) *analysis = NULL;
		CH_TRY(ch_input_analyze(cli, path, input, most, &analysis));
		if (suppresses_stacks)
			CH_TRY(ch_add_graph_for_suppressions(input, true, &analysis));
		*ret = CH_MOVE(analysis->snapshot);
	}
	if ((*ret)->sites.is_profile && least != CH_DETAIL_TOTALS) {
		ch_snapshot_destroy(CH_MOVE(*ret));
		return ch_input_refuse_profile(cli, path);
	}
	ch_input_accept(cli, ch_command_compares(cli->command) && cli->operands.count > 1 ? path : NULL,
	                *ret);
	return NULL;
}

struct ch_error *ch_input_load_between(struct ch_cli *cli, const char *path, enum ch_detail least,
                                       enum ch_detail most, struct ch_snapshot **ret)
{
	return load(cli, path, least, most, false, ret);
}

struct ch_error *ch_input_load_for_stacks(struct ch_cli *cli, const char *path,
                                          struct ch_snapshot **ret)
{
	return load(cli, path, CH_DETAIL_TOTALS, CH_DETAIL_TOTALS, true, ret);
}

struct ch_error *ch_input_load(struct ch_cli *cli, const char *path, enum ch_detail detail,
                               struct ch_snapshot **ret)
{
	return ch_input_load_between(cli, path, detail, detail, ret);
}

struct ch_error *ch_input_explore(struct ch_cli *cli, const char *path, struct ch_input **input,
                                  struct ch_analysis **ret)
{
	CH_AUTO(ch_input) *opened = CH_NEW(struct ch_input);
	CH_TRY(open_file(cli, &path, opened));
	if (holds_snapshot(opened)) {
		struct ch_snapshot *snapshot;
		CH_TRY(ch_error_about(path, decode_snapshot(opened->file, true, &snapshot)));
		*ret = CH_NEW(struct ch_analysis);
		(*ret)->snapshot = snapshot;
		ch_input_say_hints_are_late(cli, path);
	} else {
		CH_TRY(read_dump(cli, path, opened));
		opened->analysis.watches_all = true;
		CH_TRY(ch_input_analyze(cli, path, opened, CH_DETAIL_GRAPH, ret));
	}
	*input = CH_MOVE(opened);
	return NULL;
}

struct ch_error *ch_input_refuse_profile(const struct ch_cli *cli, const char *path)
{
	return ch_error_create(
	    CH_ERROR_MISSING,
	    "%s: a heap profile holds no blocks, so %s needs a dump; top, tree and diff read profiles",
	    name_of(path), cli->command->name);
}
