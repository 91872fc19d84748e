#include "src/render/json/leaks.h"
#include "src/cli/ci.h"
#include "src/cli/commands.h"
#include "src/cli/key.h"
#include "src/cli/load.h"
#include "src/render/ci/results.h"
#include "src/render/json/gates.h"
#include "src/render/json/json.h"
#include "src/render/text/leaks.h"

static struct ch_error *run_leaks(struct ch_cli *cli, struct ch_ci *ci)
{
	const struct ch_snapshot *snapshot;
	CH_TRY(
	    ch_load_for_suppressions(cli, cli->operands.items[0], &ci->gates.suppressions, &snapshot));
	enum ch_key key = CH_KEY_TYPE;
	if (!snapshot->sites.is_profile)
		CH_TRY(ch_cli_choose_key(cli, &snapshot, 1, &key));

	CH_AUTO(ch_leak_report) *report =
	    ch_leak_report_create(snapshot, key, ch_cli_site_view(cli), &ci->gates);
	ch_cases_add_leaks(ch_ci_cases(ci), report);
	if (cli->options.json)
		ch_json_print(ch_json_with_gates(ch_json_leaks(&cli->display, report), &ci->gates));
	else
		ch_print_leaks(&cli->display, report, cli->options.by_site.value);
	return NULL;
}

struct ch_error *ch_run_leaks(struct ch_cli *cli)
{
	return ch_ci_run(cli, run_leaks);
}
