#include "src/render/json/largest.h"
#include "base/user_error.h"
#include "src/cli/commands.h"
#include "src/cli/load.h"
#include "src/render/json/json.h"
#include "src/render/text/largest.h"
#include "src/render/text/piles.h"

static struct ch_object_tree *create_tree(const struct ch_cli *cli,
                                          const struct ch_snapshot *snapshot)
{
	ch_progress_begin(ch_meter_progress(cli->meter), "finding dominators", 0);
	CH_AUTO(ch_dominators) *dominators = ch_dominators_create(snapshot);
	ch_progress_begin(ch_meter_progress(cli->meter), "adding up retained sizes", 0);
	return ch_object_tree_create(snapshot, dominators);
}

struct ch_error *ch_run_largest(struct ch_cli *cli)
{
	// A heap has too many objects for JSON to have them all unasked.
	struct ch_largest_query query = {.has_address = cli->operands.count > 1,
	                                 .most_rows =
	                                     cli->options.rows.is_set ? cli->display.most_rows : 0};
	if (query.has_address && !ch_address_parse(cli->operands.items[1], &query.address))
		return ch_error_usage("`%s` is not an address; give one in hexadecimal, as `list` does",
		                      cli->operands.items[1]);
	struct ch_analysis *analysis;
	CH_TRY(ch_load_graph(cli, cli->operands.items[0], &analysis));
	if (!analysis->snapshot->live.count)
		return ch_error_create(CH_ERROR_MISSING, "the input has no live blocks to ask about");
	CH_AUTO(ch_object_tree) *tree = create_tree(cli, analysis->snapshot);
	CH_AUTO(ch_largest) *largest = NULL;
	CH_TRY(ch_largest_create(analysis, tree, query, &largest));
	ch_progress_end(ch_meter_progress(cli->meter));
	if (cli->options.json) {
		ch_json_print(ch_json_largest(&cli->display, largest));
		return NULL;
	}
	ch_print_largest(&cli->display, largest);
	if (!query.has_address) {
		CH_AUTO(ch_piles) *piles = ch_piles_create(analysis->snapshot);
		ch_print_piles(&cli->display, piles);
	}
	return NULL;
}
