#include "src/cli/page.h"

#include "src/cli/key.h"
#include "src/web/page_data.h"

struct ch_error *ch_cli_page_data(struct ch_cli *cli, const struct ch_snapshot *const *snapshots,
                                  json_t **ret)
{
	enum ch_key key = CH_KEY_TYPE;
	CH_TRY(ch_cli_choose_key(cli, snapshots, cli->operands.count, &key));
	CH_AUTO(ch_overview) *overview = ch_overview_create(snapshots, cli->operands.count, key);
	if (overview->diff) {
		CH_FOR_EACH (warning, &overview->diff->warnings)
			ch_log_warn(&cli->log, NULL, warning->code, warning->message);
	}
	*ret = ch_page_data(cli->display, overview, &cli->operands);
	return NULL;
}
