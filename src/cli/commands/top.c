#include "src/render/json/top.h"
#include "base/user_error.h"
#include "src/cli/ci.h"
#include "src/cli/commands.h"
#include "src/cli/key.h"
#include "src/cli/load.h"
#include "src/render/ci/results.h"
#include "src/render/json/gates.h"
#include "src/render/json/json.h"
#include "src/render/text/top.h"

static struct ch_error *run_top(struct ch_cli *cli, struct ch_ci *ci)
{
	const struct ch_options *options = &cli->options;
	struct ch_top_query query = {.key = options->waste ? CH_KEY_OWNER : CH_KEY_TYPE,
	                             .sites = ch_cli_site_view(cli),
	                             .by_waste = options->waste,
	                             .by_blocks = options->blocks};
	if (options->waste && options->by.value == CH_KEY_SIZE)
		return ch_error_usage("waste is not recorded by size");
	const struct ch_snapshot *snapshot;
	CH_TRY(ch_load_snapshot(cli, cli->operands.items[0], CH_DETAIL_TOTALS, &snapshot));
	CH_TRY(ch_cli_choose_key(cli, &snapshot, 1, &query.key));
	if (options->waste && query.key == CH_KEY_SITE)
		return ch_error_usage("waste is not recorded by site");

	ch_gates_judge_budget(&ci->gates, NULL, NULL, snapshot, NULL);
	ch_cases_add_heap(ch_ci_cases(ci), "live", snapshot);
	CH_AUTO(ch_top) *top = ch_top_create(snapshot, query);
	if (options->json)
		ch_json_print(ch_json_with_gates(ch_json_top(&cli->display, top), &ci->gates));
	else
		ch_print_top(&cli->display, top);
	return NULL;
}

struct ch_error *ch_run_top(struct ch_cli *cli)
{
	return ch_ci_run(cli, run_top);
}
