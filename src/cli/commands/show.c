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
	struct ch_inspect_options options = {
	    .most_fields = ch_display_rows(&cli->display, SIZE_MAX, CH_USUAL_FIELDS),
	    .is_full = ch_cli_wants_full_text(cli)};
	if (cli->options.as)
		CH_TRY(ch_inspect_find_type(analysis, cli->options.as, address, &options.as));
	CH_AUTO(ch_show) *show = ch_show_create_with(analysis, address, options);
	if (cli->options.json)
		ch_json_print(ch_json_show(&cli->display, show));
	else
		ch_print_show(&cli->display, show);
	return NULL;
}
