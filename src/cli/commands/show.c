#include "src/render/json/show.h"
#include "base/user_error.h"
#include "src/cli/commands.h"
#include "src/cli/load.h"
#include "src/render/json/json.h"
#include "src/render/text/show.h"

struct ch_error *ch_run_show(struct ch_cli *cli)
{
	const char *path = cli->operands.items[0], *word = cli->operands.items[1];
	uint64_t address;
	if (!ch_address_parse(word, &address))
		return ch_error_usage("`%s` is not an address; give one in hexadecimal, as `list` does",
		                      word);
	struct ch_analysis *analysis;
	CH_TRY(ch_load_dump(cli, path, (struct ch_dump_needs){.address = address}, &analysis));
	CH_AUTO(ch_show) *show = ch_show_create(
	    analysis, address, ch_display_rows(&cli->display, SIZE_MAX, CH_USUAL_FIELDS));
	if (cli->options.json)
		ch_json_print(ch_json_show(&cli->display, show));
	else
		ch_print_show(&cli->display, show);
	return NULL;
}
