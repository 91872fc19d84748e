#include "src/capture/collect.h"
#include "base/user_error.h"
#include "src/capture/outputs.h"
#include "src/cli/ci.h"
#include "src/cli/commands.h"
#include "src/cli/load.h"
#include "src/render/ci/markdown.h"
#include "src/render/ci/results.h"
#include "src/render/json/collection.h"
#include "src/render/json/gates.h"
#include "src/render/json/json.h"
#include "src/render/text/collection.h"
#include "src/render/text/print.h"

#include <unistd.h>

static const char *folder_of(const struct ch_cli *cli)
{
	return cli->options.output ? cli->options.output : "coreheap-index";
}

static void add_case(void *context, const struct ch_collected_file *file,
                     const struct ch_snapshot *snapshot)
{
	ch_cases_add_file(ch_ci_cases(context), file, snapshot);
}

static struct ch_error *write_index(struct ch_ci *ci, const struct ch_collection *collection,
                                    const char *json_path, const char *markdown_path)
{
	CH_AUTO_TEXT text = {0};
	ch_json_collection_index(&ci->cli->display, collection, &ci->gates, &text);
	CH_TRY(ch_report_write(json_path, &text));
	ch_text_truncate(&text, 0);
	ch_cases_markdown(ch_ci_cases(ci), "coreheap collect", &text);
	return ch_report_write(markdown_path, &text);
}

static struct ch_error *run_collect(struct ch_cli *cli, struct ch_ci *ci)
{
	CH_AUTO_FREE char *json_path = ch_format("%s/index.json", folder_of(cli));
	CH_AUTO_FREE char *markdown_path = ch_format("%s/index.md", folder_of(cli));
	CH_AUTO(ch_input) *input = ch_cli_create_input(cli);
	CH_TRY(ch_input_prepare(input));
	__attribute__((cleanup(ch_candidates_release))) ch_candidates candidates = {0};
	CH_TRY(ch_candidates_find(&cli->operands, &candidates));
	CH_TRY(ch_report_check(json_path));
	CH_TRY(ch_report_check(markdown_path));

	CH_AUTO(ch_collection) *collection = ch_collection_create(folder_of(cli));
	struct ch_collect_options options = {input, &ci->gates, &cli->log, add_case, ci};
	CH_TRY(ch_collect_files(&options, &candidates, collection));

	ch_cases_add_collection(ch_ci_cases(ci), collection);
	CH_TRY(write_index(ci, collection, json_path, markdown_path));
	if (cli->options.json) {
		ch_json_print(
		    ch_json_with_gates(ch_json_collection(&cli->display, collection), &ci->gates));
	} else {
		ch_print_collection(&cli->display, collection);
		ch_print_path("\nWrote ", markdown_path, " and index.json");
	}
	return NULL;
}

struct ch_error *ch_run_collect(struct ch_cli *cli)
{
	CH_FOR_EACH (operand, &cli->operands) {
		if (access(*operand, F_OK) != 0)
			return ch_error_system("%s", *operand);
	}
	// Reports may go into the folder, so it is made before their paths are checked.
	const char *folder = folder_of(cli);
	CH_TRY(ch_error_about(folder, ch_make_folder(folder)));
	return ch_ci_run(cli, run_collect);
}
