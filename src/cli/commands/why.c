#include "src/render/json/why.h"
#include "src/cli/commands.h"
#include "src/cli/load.h"
#include "src/render/json/json.h"
#include "src/render/text/why.h"

struct ch_error *ch_run_why(struct ch_cli *cli)
{
	const struct ch_snapshot *snapshot;
	CH_TRY(ch_load_snapshot(cli, cli->operands.items[0], CH_DETAIL_GRAPH, &snapshot));
	CH_AUTO(ch_why) *why = NULL;
	CH_TRY(ch_why_create(snapshot, cli->operands.items[1],
	                     ch_display_rows(&cli->display, SIZE_MAX, CH_USUAL_HOLDERS), &why));
	if (cli->options.json)
		ch_json_print(ch_json_why(&cli->display, why));
	else
		ch_print_why(&cli->display, why);
	return NULL;
}
