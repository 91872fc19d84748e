#include "src/render/export/export.h"
#include "base/user_error.h"
#include "src/capture/outputs.h"
#include "src/cli/commands.h"
#include "src/cli/key.h"
#include "src/cli/load.h"
#include "src/cli/target.h"
#include "src/render/json/json.h"
#include "src/render/text/print.h"

#include <string.h>

static struct ch_error *check_usage(const struct ch_cli *cli)
{
	const struct ch_options *options = &cli->options;
	if (!options->format.is_set)
		return ch_error_usage("export needs --format pprof, folded or heapsnapshot");
	if (!options->output || strcmp(options->output, "-") == 0)
		return ch_error_usage("export needs -o FILE, which for a pipe is /dev/stdout");
	if (options->allocated && options->format.value == CH_EXPORT_HEAPSNAPSHOT)
		return ch_error_usage("a heapsnapshot holds only live blocks, so it has no --allocated");
	CH_TRY(ch_target_check_inputs(cli, options->output));
	return ch_is_pprof_export(options->output) ? NULL : ch_report_check(options->output);
}

static void print_result(const struct ch_cli *cli, const struct ch_export *export)
{
	if (cli->options.json) {
		json_t *result = ch_json_totals(&cli->display, export->snapshot);
		if (export->by_site)
			ch_json_set_site_basis(result, export->snapshot, export->view);
		ch_json_print(ch_json_with_output(result, cli->options.output));
		return;
	}
	ch_print_headline(&cli->display, export->snapshot);
	if (export->by_site)
		ch_print_site_basis(&cli->display, export->snapshot, export->view);
	ch_print_path("saved      ", cli->options.output, "");
}

struct ch_error *ch_run_export(struct ch_cli *cli)
{
	const struct ch_options *options = &cli->options;
	const char *path = cli->operands.items[0];
	CH_TRY(check_usage(cli));
	bool is_graph = options->format.value == CH_EXPORT_HEAPSNAPSHOT;
	const struct ch_snapshot *snapshot;
	CH_TRY(ch_load_snapshot(cli, path, is_graph ? CH_DETAIL_GRAPH : CH_DETAIL_TOTALS, &snapshot));
	enum ch_key key = CH_KEY_OWNER;
	CH_TRY(ch_cli_choose_key(cli, &snapshot, 1, &key));
	struct ch_export export = {snapshot, key == CH_KEY_SITE, ch_cli_site_view(cli)};
	CH_TRY(ch_error_about(path, ch_export_check(&export, options->format.value)));
	const char *caveat = ch_export_caveat(&export, options->format.value);
	if (caveat && !options->quiet)
		ch_cli_say("%s", caveat);
	if (ch_cli_is_refused(cli))
		return NULL;

	bool is_piped = ch_target_is_stdout(options->output);
	CH_TRY(ch_error_about(options->output,
	                      ch_export_write(&export, options->format.value, options->output)));
	if (!is_piped)
		print_result(cli, &export);
	return NULL;
}
