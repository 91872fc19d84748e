#include "src/render/json/descriptions.h"
#include "src/cli/commands.h"
#include "src/cli/load.h"
#include "src/render/text/descriptions.h"

struct ch_error *ch_run_descriptions(struct ch_cli *cli)
{
	struct ch_analysis *analysis;
	CH_TRY(ch_load_dump(cli, cli->operands.items[0], (struct ch_dump_needs){0}, &analysis));
	CH_AUTO(ch_description_report) *report = ch_description_report_create(analysis);
	if (cli->options.json)
		ch_json_print(ch_json_descriptions(&cli->display, report));
	else
		ch_print_descriptions(&cli->display, report);
	return NULL;
}
