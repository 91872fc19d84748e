#include "src/render/export/export.h"

#include "src/cli/content.h"
#include "src/cli/input.h"
#include "src/cli/json.h"
#include "src/cli/print.h"
#include "src/cli/sites.h"
#include "src/cli/target.h"

#include <string.h>
#include <zlib.h>

static void (*const writers[])(const struct ch_export *, struct ch_sink *) = {
    [CH_EXPORT_PPROF] = ch_export_pprof,
    [CH_EXPORT_FOLDED] = ch_export_folded,
    [CH_EXPORT_HEAPSNAPSHOT] = ch_export_heapsnapshot,
};

// From outside, an earlier export to pprof looks like a packed dump. Inside, it starts with
// field 1.
static bool is_pprof(const char *path)
{
	enum ch_content content;
	ch_error_destroy(ch_content_of_file(path, &content));
	gzFile file = content == CH_CONTENT_PACKED ? gzopen(path, "rbe") : NULL;
	if (!file)
		return false;
	bool matches = gzgetc(file) == 0x0a;
	gzclose(file);
	return matches;
}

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
	return is_pprof(options->output) ? NULL : ch_report_check(options->output);
}

static struct ch_error *check_data(const struct ch_cli *cli, const struct ch_export *export)
{
	const struct ch_snapshot *snapshot = export->snapshot;
	if (!ch_totals_of(snapshot).has_heap && !snapshot->sites.is_profile)
		return ch_error_create(CH_ERROR_MISSING,
		                       "no heap could be read, so there is none to export");
	if (cli->options.format.value != CH_EXPORT_HEAPSNAPSHOT)
		return NULL;
	if (export->by_site && !snapshot->sites.call_of_block)
		return ch_error_create(CH_ERROR_MISSING, "the sites of single blocks are not known");
	if (snapshot->live.huge_sizes.count && !cli->options.quiet)
		ch_cli_say("DevTools keep a size in 32 bits, and will show blocks over 4 GiB too small");
	return NULL;
}

static struct ch_error *write_file(const struct ch_options *options, const struct ch_export *export)
{
	CH_AUTO(ch_output) *output = NULL;
	CH_TRY(ch_output_create(options->output, &output));
	struct ch_sink sink = {.output = output};
	writers[options->format.value](export, &sink);
	return ch_sink_finish(&sink);
}

static void print_result(const struct ch_cli *cli, const struct ch_export *export)
{
	if (cli->options.json) {
		json_t *result = ch_json_totals(cli, export->snapshot);
		if (export->by_site)
			ch_json_set_site_basis(cli, export->snapshot, result);
		json_object_set_new(result, "output", ch_json_text(cli->options.output));
		ch_json_print(result);
		return;
	}
	ch_print_headline(cli, export->snapshot);
	if (export->by_site)
		ch_print_site_basis(cli, export->snapshot);
	CH_AUTO_TEXT path = {0};
	ch_text_add_safe(&path, cli->options.output, strlen(cli->options.output));
	printf("%-10s %s\n", "saved", ch_text_string(&path));
}

struct ch_error *ch_run_export(struct ch_cli *cli)
{
	const struct ch_options *options = &cli->options;
	const char *path = cli->operands.items[0];
	CH_TRY(check_usage(cli));
	bool is_graph = options->format.value == CH_EXPORT_HEAPSNAPSHOT;
	CH_AUTO(ch_snapshot) *snapshot = NULL;
	CH_TRY(ch_input_load(cli, path, is_graph ? CH_DETAIL_GRAPH : CH_DETAIL_TOTALS, &snapshot));
	enum ch_key key = CH_KEY_OWNER;
	CH_TRY(ch_cli_choose_key(cli, &snapshot, 1, &key));
	struct ch_export export = {snapshot, key == CH_KEY_SITE, ch_cli_site_view(cli)};
	CH_TRY(ch_error_about(path, check_data(cli, &export)));
	if (cli->partial && options->strict)
		return NULL; // refused on the way out

	bool is_piped = ch_target_is_stdout(options->output);
	CH_TRY(ch_error_about(options->output, write_file(options, &export)));
	if (!is_piped)
		print_result(cli, &export);
	return NULL;
}
