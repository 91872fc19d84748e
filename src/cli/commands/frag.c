#include "src/render/json/frag.h"
#include "src/cli/commands.h"
#include "src/cli/load.h"
#include "src/render/json/json.h"
#include "src/render/text/frag.h"

struct ch_error *ch_run_frag(struct ch_cli *cli)
{
	const struct ch_snapshot *snapshot;
	CH_TRY(ch_load_snapshot(cli, cli->operands.items[0], CH_DETAIL_TOTALS, &snapshot));
	if (snapshot->sites.is_profile)
		return ch_load_refuse_profile(cli, cli->operands.items[0]);
	if (cli->options.json)
		ch_json_print(ch_json_frag(&cli->display, snapshot));
	else
		ch_print_fragmentation(&cli->display, snapshot);
	return NULL;
}
