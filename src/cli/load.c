#include "src/cli/load.h"

#include "base/parallel.h"
#include "base/user_error.h"
#include "src/cli/commands.h"

#include <string.h>

enum {
	MOST_JOBS = 256
};

static const char *name_of(const char *operand)
{
	return strcmp(operand, "-") == 0 ? "standard input" : operand;
}

struct ch_input *ch_cli_create_input(const struct ch_cli *cli)
{
	const struct ch_options *options = &cli->options;
	uint64_t jobs = options->jobs.value ? options->jobs.value : ch_default_jobs();
	return ch_input_create((struct ch_input_options){options->exe, options->sysroot,
	                                                 options->debug_dirs, options->hints,
	                                                 CH_MIN(jobs, MOST_JOBS), options->no_cache});
}

static bool is_batch_dump(const struct ch_cli *cli, const char *operand)
{
	return cli->batch && operand == cli->batch->operands.items[0];
}

// Replaces the operand with what messages call it. A process is left for read_dump, so that it is
// not stopped before the options have been checked.
static struct ch_error *open_file(const struct ch_cli *cli, const char **operand,
                                  struct ch_input *input)
{
	if (*operand == cli->process_operand)
		return NULL;
	struct ch_error *error = ch_input_open(input, *operand, ch_meter_progress(cli->meter));
	*operand = name_of(*operand);
	return ch_error_about(*operand, error);
}

static struct ch_error *read_process(struct ch_cli *cli, struct ch_input *input)
{
	CH_TRY(ch_input_read_live(input, cli->options.pid.value, cli->options.fork));
	struct ch_pause pause = cli->pause = input->live->pause;
	if (!cli->log.is_quiet)
		ch_cli_say("paused process %u for %.1f ms to %s %s", pause.pid, pause.microseconds / 1000.0,
		           pause.is_forked ? "fork it, and then copied" : "copy",
		           ch_size_figure(pause.bytes).text);
	return NULL;
}

static struct ch_error *read_dump(struct ch_cli *cli, const char *path, struct ch_input *input)
{
	CH_TRY(ch_input_prepare(input));
	return ch_error_about(path, input->file ? ch_input_read_file(input) : read_process(cli, input));
}

struct ch_error *ch_load_refuse_profile(const struct ch_cli *cli, const char *path)
{
	return ch_error_create(
	    CH_ERROR_MISSING,
	    "%s: a heap profile holds no blocks, so %s needs a dump; top, tree and diff read profiles",
	    name_of(path), cli->command->name);
}

// Opens a dump or a heap profile as cli->input.
static struct ch_error *open_source(struct ch_cli *cli, const char *path)
{
	cli->input = ch_cli_create_input(cli);
	CH_TRY(open_file(cli, &path, cli->input));
	if (ch_input_is_snapshot(cli->input))
		return ch_error_create(CH_ERROR_UNSUPPORTED,
		                       "%s: this is a snapshot, and %s needs the dump itself", path,
		                       cli->command->name);
	return read_dump(cli, path, cli->input);
}

static struct ch_error *analyze(const struct ch_cli *cli, const char *path, struct ch_input *input,
                                enum ch_detail detail, struct ch_analysis **ret)
{
	if (input->profile && cli->options.hints.count && !cli->log.is_quiet)
		ch_cli_say("%s: hints have no effect on a heap profile, which holds no pointers",
		           name_of(path));
	input->analysis.progress = ch_meter_progress(cli->meter);
	input->analysis.detail = detail;
	return ch_error_about(name_of(path), ch_input_analyze(input, ret));
}

// `batch` has printed the warnings of its dump, so here they are only kept.
static struct ch_analysis *borrow_from_batch(struct ch_cli *cli, const char *source)
{
	bool was_quiet = cli->log.is_quiet;
	cli->log.is_quiet = true;
	ch_log_snapshot(&cli->log, source, cli->batch->analysis->snapshot);
	cli->log.is_quiet = was_quiet;
	return cli->batch->analysis;
}

static struct ch_error *read_snapshot(const struct ch_cli *cli, const struct ch_input *input,
                                      enum ch_detail least, enum ch_detail most,
                                      struct ch_snapshot **ret)
{
	CH_AUTO(ch_snapshot) *snapshot = NULL;
	CH_TRY(ch_input_read_snapshot(input, most != CH_DETAIL_TOTALS, &snapshot));
	if (!ch_snapshot_has_detail(snapshot, least))
		return ch_error_create(CH_ERROR_MISSING,
		                       "this snapshot holds only totals; give %s the dump, or a snapshot "
		                       "made with `coreheap snap --graph DUMP`",
		                       cli->command->name);
	*ret = CH_MOVE(snapshot);
	return NULL;
}

static struct ch_error *load(struct ch_cli *cli, const char *path, enum ch_detail least,
                             enum ch_detail most, bool suppresses_stacks,
                             const struct ch_snapshot **ret)
{
	bool is_compared =
	    cli->options.since || (ch_command_compares(cli->command) && cli->operands.count > 1);
	if (is_batch_dump(cli, path)) {
		*ret = borrow_from_batch(cli, is_compared ? path : NULL)->snapshot;
		return NULL;
	}
	CH_AUTO(ch_input) *input = ch_cli_create_input(cli);
	CH_AUTO(ch_snapshot) *snapshot = NULL;
	CH_TRY(open_file(cli, &path, input));
	if (ch_input_is_snapshot(input)) {
		most = suppresses_stacks ? CH_DETAIL_GRAPH : most;
		CH_TRY(ch_error_about(path, read_snapshot(cli, input, least, most, &snapshot)));
		ch_input_say_hints_are_late(input, &cli->log, path);
	} else {
		CH_TRY(read_dump(cli, path, input));
		CH_AUTO(ch_analysis) *analysis = NULL;
		CH_TRY(analyze(cli, path, input, most, &analysis));
		if (suppresses_stacks)
			CH_TRY(ch_add_graph_for_suppressions(input, true, &analysis));
		snapshot = CH_MOVE(analysis->snapshot);
	}
	if (snapshot->sites.is_profile && least != CH_DETAIL_TOTALS)
		return ch_load_refuse_profile(cli, path);
	ch_log_snapshot(&cli->log, is_compared ? path : NULL, snapshot);
	*ret = snapshot;
	CH_PUSH(&cli->snapshots, CH_MOVE(snapshot));
	return NULL;
}

struct ch_error *ch_load_snapshot(struct ch_cli *cli, const char *path, enum ch_detail detail,
                                  const struct ch_snapshot **ret)
{
	return load(cli, path, detail, detail, false, ret);
}

struct ch_error *ch_load_up_to(struct ch_cli *cli, const char *path, enum ch_detail most,
                               const struct ch_snapshot **ret)
{
	return load(cli, path, CH_DETAIL_TOTALS, most, false, ret);
}

struct ch_error *ch_load_for_suppressions(struct ch_cli *cli, const char *path,
                                          const ch_suppressions *suppressions,
                                          const struct ch_snapshot **ret)
{
	return load(cli, path, CH_DETAIL_TOTALS, CH_DETAIL_TOTALS,
	            ch_suppressions_name_stacks(suppressions), ret);
}

struct ch_error *ch_load_to_save(struct ch_cli *cli, const char *path, enum ch_detail detail,
                                 const struct ch_snapshot **ret)
{
	CH_TRY(open_source(cli, path));
	CH_TRY(analyze(cli, path, cli->input, detail, &cli->analysis));
	CH_TRY(ch_add_graph_for_suppressions(cli->input, false, &cli->analysis));
	*ret = cli->analysis->snapshot;
	ch_log_snapshot(&cli->log, NULL, *ret);
	return NULL;
}

struct ch_error *ch_load_dump(struct ch_cli *cli, const char *path, struct ch_dump_needs needs,
                              struct ch_analysis **ret)
{
	if (is_batch_dump(cli, path)) {
		*ret = borrow_from_batch(cli, NULL);
		return NULL;
	}
	CH_TRY(open_source(cli, path));
	if (cli->input->profile)
		return ch_load_refuse_profile(cli, path);
	cli->input->analysis.watch = needs.address;
	cli->input->analysis.watches_all = needs.any_address;
	cli->input->analysis.names_damage = needs.damage;
	cli->input->analysis.keeps_strings = needs.strings;
	CH_TRY(analyze(cli, path, cli->input, needs.no_edges ? CH_DETAIL_BLOCKS : CH_DETAIL_GRAPH,
	               &cli->analysis));
	*ret = cli->analysis;
	ch_log_snapshot(&cli->log, NULL, cli->analysis->snapshot);
	return NULL;
}

struct ch_error *ch_load_graph(struct ch_cli *cli, const char *path, struct ch_analysis **ret)
{
	if (is_batch_dump(cli, path)) {
		*ret = borrow_from_batch(cli, NULL);
		return NULL;
	}
	struct ch_input *input = cli->input = ch_cli_create_input(cli);
	CH_TRY(open_file(cli, &path, input));
	if (ch_input_is_snapshot(input)) {
		cli->analysis = CH_NEW(struct ch_analysis);
		CH_TRY(ch_error_about(path, read_snapshot(cli, input, CH_DETAIL_GRAPH, CH_DETAIL_GRAPH,
		                                          &cli->analysis->snapshot)));
		ch_input_say_hints_are_late(input, &cli->log, path);
	} else {
		CH_TRY(read_dump(cli, path, input));
		CH_TRY(analyze(cli, path, input, CH_DETAIL_GRAPH, &cli->analysis));
	}
	if (cli->analysis->snapshot->sites.is_profile)
		return ch_load_refuse_profile(cli, path);
	*ret = cli->analysis;
	ch_log_snapshot(&cli->log, NULL, cli->analysis->snapshot);
	return NULL;
}

struct ch_error *ch_load_to_browse(struct ch_cli *cli, const char *operand,
                                   struct ch_analysis **ret)
{
	const char *path = operand;
	struct ch_input *input = cli->input = ch_cli_create_input(cli);
	CH_TRY(open_file(cli, &path, input));
	if (ch_input_is_snapshot(input)) {
		cli->analysis = CH_NEW(struct ch_analysis);
		CH_TRY(ch_error_about(path, ch_input_read_snapshot(input, true, &cli->analysis->snapshot)));
		ch_input_say_hints_are_late(input, &cli->log, path);
	} else {
		CH_TRY(read_dump(cli, path, input));
		input->analysis.watches_all = true;
		CH_TRY(analyze(cli, path, input, CH_DETAIL_GRAPH, &cli->analysis));
	}
	*ret = cli->analysis;
	ch_log_snapshot(&cli->log, cli->operands.count > 1 ? operand : NULL, cli->analysis->snapshot);
	return NULL;
}
