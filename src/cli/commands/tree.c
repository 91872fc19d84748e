#include "src/render/json/tree.h"
#include "src/cli/commands.h"
#include "src/cli/key.h"
#include "src/cli/load.h"
#include "src/render/json/json.h"
#include "src/render/text/tree.h"

struct ch_error *ch_run_tree(struct ch_cli *cli)
{
	const struct ch_options *options = &cli->options;
	const struct ch_snapshot *snapshot;
	CH_TRY(ch_load_snapshot(cli, cli->operands.items[0], CH_DETAIL_TOTALS, &snapshot));
	enum ch_key key = CH_KEY_OWNER;
	CH_TRY(ch_cli_choose_key(cli, &snapshot, 1, &key));

	struct ch_outline_query query = {
	    .by_site = key == CH_KEY_SITE,
	    .sites = ch_cli_site_view(cli),
	    .filter = {.type = options->type, .any = options->filter},
	    .is_inverted = options->invert,
	    .depth = options->depth.value,
	    .most_children = options->rows.value,
	    .threshold = options->threshold,
	    .folds_small = !options->json && !options->rows.is_set,
	};
	CH_AUTO(ch_outline) *outline = ch_outline_create(snapshot, query);
	if (options->json)
		ch_json_print(ch_json_outline(&cli->display, outline));
	else
		ch_print_outline(&cli->display, outline);
	return NULL;
}
