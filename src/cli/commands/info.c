#include "src/render/json/info.h"
#include "src/cli/commands.h"
#include "src/cli/load.h"
#include "src/render/json/json.h"
#include "src/render/text/info.h"

struct ch_error *ch_run_info(struct ch_cli *cli)
{
	const struct ch_snapshot *snapshot;
	CH_TRY(ch_load_snapshot(cli, cli->operands.items[0], CH_DETAIL_TOTALS, &snapshot));
	if (cli->options.json) {
		ch_json_print(ch_json_info(&cli->display, snapshot));
	} else {
		CH_AUTO(ch_thread_groups) *threads = ch_thread_groups_create(snapshot);
		ch_print_info(&cli->display, snapshot, threads);
	}
	return NULL;
}
