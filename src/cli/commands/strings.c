#include "src/render/json/strings.h"
#include "src/cli/commands.h"
#include "src/cli/load.h"
#include "src/render/json/json.h"
#include "src/render/text/strings.h"

enum {
	USUAL_TEXTS = 20
};

struct ch_error *ch_run_strings(struct ch_cli *cli)
{
	struct ch_analysis *analysis;
	CH_TRY(ch_load_dump(cli, cli->operands.items[0],
	                    (struct ch_dump_needs){.strings = true, .no_edges = true}, &analysis));
	CH_AUTO(ch_strings) *strings = ch_strings_create(
	    analysis, ch_cli_rows_of_many(cli, USUAL_TEXTS), ch_cli_wants_full_text(cli));
	if (cli->options.json)
		ch_json_print(ch_json_strings(&cli->display, strings));
	else
		ch_print_strings(&cli->display, strings);
	return NULL;
}
