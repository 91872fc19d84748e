#include "src/cli/key.h"

#include "base/user_error.h"
#include "src/query/top.h"

struct ch_site_view ch_cli_site_view(const struct ch_cli *cli)
{
	const struct ch_options *options = &cli->options;
	return (struct ch_site_view){options->allocated, options->lines, options->library_frames};
}

struct ch_error *ch_cli_choose_key(const struct ch_cli *cli,
                                   const struct ch_snapshot *const *snapshots, size_t count,
                                   enum ch_key *key)
{
	const struct ch_options *options = &cli->options;
	bool needs_sites =
	    options->allocated || options->lines || options->library_frames || options->blocks;
	if (options->by.is_set)
		*key = options->by.value;
	else if (options->by_site.is_set)
		*key = options->by_site.value ? CH_KEY_SITE : *key;
	else
		*key = needs_sites ? CH_KEY_SITE : ch_key_default(snapshots, count, *key);
	if (needs_sites && *key != CH_KEY_SITE)
		return ch_error_usage("--allocated, --blocks, --lines and --library-frames need --by site");
	for (size_t i = 0; i < count; i++)
		CH_TRY(ch_error_about(cli->operands.items[i],
		                      ch_key_check(snapshots[i], *key, ch_cli_site_view(cli),
		                                   options->type || options->waste)));
	return NULL;
}
