#include "src/capture/run.h"
#include "base/user_error.h"
#include "src/cli/ci.h"
#include "src/cli/commands.h"
#include "src/cli/load.h"
#include "src/render/ci/details.h"
#include "src/render/ci/results.h"
#include "src/render/json/json.h"
#include "src/render/json/run.h"

#include <stdio.h>

static const char *folder_of(const struct ch_cli *cli)
{
	return cli->options.output ?: ".";
}

// In one write, since the command and other workers share the stream.
static void print_event(void *context, const struct ch_event *event,
                        const struct ch_snapshot *snapshot)
{
	const struct ch_ci *ci = context;
	if (ci->cli->options.quiet && event->cause != CH_CAUSE_CRASH &&
	    event->cause != CH_CAUSE_TIMEOUT)
		return;
	CH_AUTO_TEXT text = {0};
	ch_details_add_event(&text, event, snapshot);
	fputs(ch_text_string(&text), stderr);
}

static void add_case(void *context, const struct ch_event *event,
                     const struct ch_snapshot *snapshot)
{
	ch_cases_add_event(ch_ci_cases(context), event, snapshot);
}

static struct ch_error *run_command(struct ch_cli *cli, struct ch_ci *ci)
{
	const struct ch_options *given = &cli->options;
	if (given->fork && !given->every && !given->rss_over.is_set)
		return ch_error_usage(
		    "--fork is for the snapshots of --every and --rss-over; give one of them");
	CH_AUTO(ch_input) *input = ch_cli_create_input(cli);
	struct ch_run_options options = {
	    .command = cli->operands,
	    .open_files = cli->open_files,
	    .folder = folder_of(cli),
	    .match = given->match,
	    .skip = given->skip,
	    .rss_over = given->rss_over,
	    .sample = given->sample,
	    .at_exit = given->at_exit,
	    .keep_core = given->keep_core,
	    .graph = given->graph,
	    .sites = given->sites,
	    .fork = given->fork,
	    .input = input,
	    .gates = &ci->gates,
	    .log = &cli->log,
	    .on_analysis = print_event,
	    .on_event = add_case,
	    .context = ci,
	};
	CH_TRY(ch_cli_read_time("timeout", given->timeout, &options.timeout));
	CH_TRY(ch_cli_read_time("every", given->every, &options.interval));

	__attribute__((cleanup(ch_run_result_release))) struct ch_run_result result = {0};
	struct ch_error *error = ch_watch_command(&options, &result);
	cli->status = result.status;
	CH_TRY(error);
	if (result.timed_out) {
		ch_cli_say("the command was ended, since it took longer than --timeout %s", given->timeout);
		cli->tripped = true;
	}
	if (given->json)
		ch_json_print(ch_json_run(&cli->display, &result, &ci->gates));
	return NULL;
}

struct ch_error *ch_run_run(struct ch_cli *cli)
{
	// First, since the reports may go there too.
	CH_TRY(ch_error_about(folder_of(cli), ch_make_folder(folder_of(cli))));
	return ch_ci_run(cli, run_command);
}
