#include "base/user_error.h"
#include "src/capture/outputs.h"
#include "src/cli/commands.h"
#include "src/cli/load_series.h"
#include "src/cli/page.h"
#include "src/cli/target.h"
#include "src/render/json/json.h"
#include "src/web/page.h"

#include <string.h>

static struct ch_error *check_output(const struct ch_cli *cli)
{
	const char *output = cli->options.output;
	if (!output || strcmp(output, "-") == 0)
		return ch_error_usage("report needs -o FILE, such as heap.html, or /dev/stdout for a pipe");
	CH_TRY(ch_target_check_inputs(cli, output));
	return ch_report_check(output);
}

struct ch_error *ch_run_report(struct ch_cli *cli)
{
	CH_TRY(check_output(cli));
	const struct ch_snapshot *snapshots[2] = {0};
	size_t count = cli->operands.count;
	CH_TRY(ch_load_series(cli, CH_DETAIL_TOTALS, snapshots));
	json_auto_t *data = NULL;
	CH_TRY(ch_cli_page_data(cli, snapshots, &data));
	if (ch_cli_is_refused(cli))
		return NULL;

	CH_AUTO_TEXT html = {0};
	ch_page_render(data, false, &html);
	bool is_piped = ch_target_is_stdout(cli->options.output);
	CH_TRY(ch_report_write(cli->options.output, &html));
	if (is_piped)
		return NULL;
	if (cli->options.json) {
		json_t *totals = ch_json_totals(&cli->display, snapshots[count - 1]);
		ch_json_print(ch_json_with_output(totals, cli->options.output));
	} else if (!cli->log.is_quiet) {
		ch_cli_say("wrote %s (%s)", cli->options.output, ch_size_figure(html.length).text);
	}
	return NULL;
}
