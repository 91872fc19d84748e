#include "src/render/export/list.h"
#include "base/user_error.h"
#include "src/cli/commands.h"
#include "src/cli/load.h"

#include <string.h>

struct ch_error *ch_run_list(struct ch_cli *cli)
{
	const struct ch_options *options = &cli->options;
	bool wants_free = options->state.value == CH_LIST_FREE;
	if (options->json && options->format.is_set)
		return ch_error_usage("choose either --json or --format");
	if (wants_free && (options->type || options->owner))
		return ch_error_usage("free blocks have no type or owner to match");
	if (wants_free && options->objects)
		return ch_error_usage("--objects lists only those in use; `top --by pool` gives the slack");
	if (wants_free && options->since)
		return ch_error_usage("--since lists only live blocks");
	if (options->since && strcmp(options->since, "-") == 0 &&
	    (cli->batch || strcmp(cli->operands.items[0], "-") == 0))
		return ch_error_usage("standard input (`-`) can be read only once");
	const struct ch_snapshot *snapshot, *old = NULL;
	if (options->since)
		CH_TRY(ch_load_snapshot(cli, options->since, CH_DETAIL_BLOCKS, &old));
	CH_TRY(ch_load_snapshot(cli, cli->operands.items[0], CH_DETAIL_BLOCKS, &snapshot));

	if (options->objects && snapshot->predates_pools)
		return ch_error_create(
		    CH_ERROR_MISSING,
		    "this snapshot is from a release that did not look for pools; use the dump");
	struct ch_filter filter = {.type = options->type, .owner = options->owner};
	CH_AUTO(ch_listing) *listing =
	    ch_listing_create(snapshot, options->state.value, filter, options->objects);
	if (old)
		CH_TRY(ch_listing_keep_new(listing, old));
	ch_print_listing(&cli->display, listing,
	                 options->json ? CH_LIST_AS_JSON : options->format.value);
	return NULL;
}
