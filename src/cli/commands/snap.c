#include "base/user_error.h"
#include "src/capture/outputs.h"
#include "src/cli/ci.h"
#include "src/cli/commands.h"
#include "src/cli/load.h"
#include "src/cli/target.h"
#include "src/render/ci/results.h"
#include "src/render/json/gates.h"
#include "src/render/json/json.h"
#include "src/render/json/summary.h"
#include "src/render/text/print.h"
#include "src/render/text/summary.h"

static struct ch_error *check_output(const struct ch_cli *cli, const char *path)
{
	CH_TRY(ch_target_check_inputs(cli, path));
	if (ch_target_is_stdout(path)) // the summary goes there
		return ch_error_usage("a snapshot cannot go to standard output; name a file");
	return ch_overwrite_check(path, true);
}

static struct ch_error *run_snap(struct ch_cli *cli, struct ch_ci *ci)
{
	const char *dump = cli->operands.items[0];
	CH_AUTO_FREE char *usual_path = dump == cli->process_operand
	                                    ? ch_snapshot_name_for_pid(cli->options.pid.value)
	                                    : ch_snapshot_name_for_dump(dump);
	const char *path = cli->options.output ? cli->options.output : usual_path;

	// A path that cannot be written is found out before a pipe is drained or a process stopped.
	CH_AUTO(ch_output) *output = NULL;
	CH_TRY(check_output(cli, path));
	CH_TRY(ch_error_about(path, ch_output_create(path, &output)));

	const struct ch_snapshot *snapshot;
	enum ch_detail detail = cli->options.graph ? CH_DETAIL_GRAPH : CH_DETAIL_TOTALS;
	CH_TRY(ch_load_to_save(cli, dump, detail, &snapshot));
	bool is_refused = ch_cli_is_refused(cli);
	if (!is_refused)
		CH_TRY(ch_error_about(path, ch_snapshot_save(snapshot, output)));
	ch_gates_judge_budget(&ci->gates, NULL, NULL, snapshot, NULL);
	ch_cases_add_snapshot(ch_ci_cases(ci), snapshot);

	if (cli->options.json) {
		json_t *result =
		    ch_json_with_output(ch_json_summary(&cli->display, snapshot), is_refused ? NULL : path);
		ch_json_print(ch_json_with_gates(result, &ci->gates));
	} else {
		CH_AUTO(ch_summary) *summary = ch_summary_create(snapshot);
		ch_print_summary(&cli->display, summary);
		ch_print_path(is_refused ? "\nDid not write " : "\nWrote ", path, "");
	}
	return NULL;
}

struct ch_error *ch_run_snap(struct ch_cli *cli)
{
	return ch_ci_run(cli, run_snap);
}
