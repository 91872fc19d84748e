#include "base/user_error.h"
#include "formats/unpack/unpack.h"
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

#include <string.h>
#include <time.h>

static struct ch_error *check_output(const struct ch_cli *cli, const char *path)
{
	CH_TRY(ch_target_check_inputs(cli, path));
	if (ch_target_is_stdout(path)) // the summary goes there
		return ch_error_usage("a snapshot cannot go to standard output; name a file");
	return ch_target_check_content(path, true);
}

static char *usual_output(const struct ch_cli *cli)
{
	const char *dump = cli->operands.items[0], *name = ch_base_name(dump);
	// The time keeps a later snapshot of the process from replacing the one to compare it with.
	if (dump == cli->process_operand) {
		char when[32];
		strftime(when, sizeof(when), "%Y%m%d-%H%M%S", localtime(&(time_t){time(NULL)}));
		return ch_format("pid-%u-%s.chs", (unsigned)cli->options.pid.value, when);
	}
	if (strcmp(dump, "-") == 0)
		return ch_strdup("stdin.chs");
	if (ch_starts_with(dump, "/dev/fd/") || ch_starts_with(dump, "/proc/self/fd/"))
		return ch_strdup("pipe.chs");
	return ch_format("%.*s.chs", (int)ch_unpack_stem_length(name), name);
}

static struct ch_error *run_snap(struct ch_cli *cli, struct ch_ci *ci)
{
	const char *dump = cli->operands.items[0];
	CH_AUTO_FREE char *usual_path = usual_output(cli);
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
