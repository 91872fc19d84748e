#include "src/cli/report.h"

#include "src/cli/input.h"
#include "src/cli/results.h"
#include "src/cli/sites.h"
#include "src/cli/target.h"
#include "src/web/page.h"

#include <string.h>

static json_t *json_types(const struct ch_snapshot *snapshot)
{
	CH_AUTO(ch_groups) *groups = ch_groups_create(snapshot, CH_KEY_TYPE);
	json_t *rows = json_array();
	CH_FOR_EACH (group, &groups->list)
		json_array_append_new(rows, ch_json_group(snapshot, group, CH_KEY_TYPE));
	return rows;
}

static json_t *json_leaks(const struct ch_snapshot *snapshot)
{
	ch_suppressions none = {0};
	CH_AUTO(ch_leaks) *leaks = ch_leaks_create(snapshot, &none);
	json_t *rows = json_array();
	CH_FOR_EACH (group, &leaks->groups)
		json_array_append_new(rows, ch_json_leak(group));
	return rows;
}

static json_t *json_tree(struct ch_tree *tree)
{
	json_t *columns = ch_page_tree(tree);
	ch_tree_destroy(tree);
	return columns;
}

// The last of the snapshots is the one that is shown, and the first is what it is compared with.
static json_t *json_sites(const struct ch_cli *cli, const struct ch_snapshot *const *snapshots,
                          size_t count)
{
	const struct ch_snapshot *last = snapshots[count - 1];
	if (!last->sites.is_known)
		return json_null();
	size_t skipped = !snapshots[0]->sites.is_known;
	struct ch_tree *calls =
	    ch_tree_of_calls(snapshots + skipped, count - skipped, (struct ch_filter){0},
	                     ch_cli_site_view(cli), CH_CALLERS_FIRST);
	json_t *sites =
	    json_pack("{so so}", "rows", ch_json_sites(cli, last), "tree", json_tree(calls));
	ch_json_set_site_basis(cli, last, sites);
	return sites;
}

static json_t *json_data(const struct ch_cli *cli, const struct ch_snapshot *const *snapshots,
                         size_t count, enum ch_key key)
{
	const struct ch_snapshot *last = snapshots[count - 1];
	struct ch_totals totals = ch_totals_of(last);
	json_t *data = ch_json_info(cli, last), *inputs = json_array();
	CH_FOR_EACH (operand, &cli->operands)
		json_array_append_new(inputs, ch_json_text(ch_base_name(*operand)));
	json_object_set_new(data, "inputs", inputs);
	// An input without a heap is no baseline: all would seem to have grown.
	size_t skipped = count > 1 && !ch_totals_of(snapshots[0]).has_heap;
	json_object_set_new(
	    data, "owners",
	    totals.has_blocks && key != CH_KEY_SITE
	        ? json_tree(ch_tree_create(snapshots + skipped, count - skipped, (struct ch_filter){0}))
	        : json_null());
	json_object_set_new(data, "types", totals.has_blocks ? json_types(last) : json_null());
	json_object_set_new(data, "leaks", totals.has_verdict ? json_leaks(last) : json_null());
	json_object_set_new(data, "sites", json_sites(cli, snapshots, count));
	json_object_set_new(data, "fragmentation",
	                    last->fragmentation.is_known ? ch_json_fragmentation(cli, last)
	                                                 : json_null());
	return data;
}

struct ch_error *ch_page_data(struct ch_cli *cli, struct ch_snapshot *old,
                              struct ch_snapshot *snapshot, json_t **ret)
{
	struct ch_snapshot *inputs[] = {old ? old : snapshot, snapshot};
	const struct ch_snapshot *const *snapshots = (const struct ch_snapshot *const *)inputs;
	size_t count = old ? 2 : 1;
	enum ch_key key = CH_KEY_TYPE;
	CH_TRY(ch_cli_choose_key(cli, inputs, count, &key));
	CH_AUTO(ch_diff) *diff = old ? ch_diff_create(snapshots, count, key) : NULL;
	for (size_t i = 0; diff && i < diff->warnings.count; i++)
		ch_cli_warn(cli, NULL, diff->warnings.items[i].code, diff->warnings.items[i].message);

	struct ch_cli unabridged = *cli;
	unabridged.options.rows = (struct ch_number){.is_set = true};
	*ret = json_data(&unabridged, snapshots, count, key);
	json_object_set_new(*ret, "diff", diff ? ch_json_diff(&unabridged, diff, key) : json_null());
	json_object_set_new(*ret, "growth",
	                    diff ? json_integer((json_int_t)diff->growth) : json_null());
	json_object_set_new(*ret, "served", json_null());
	return NULL;
}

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
	const ch_words *operands = &cli->operands;
	CH_AUTO(ch_snapshot) *old = NULL;
	CH_AUTO(ch_snapshot) *snapshot = NULL;
	if (operands->count > 1)
		CH_TRY(ch_input_load(cli, operands->items[0], CH_DETAIL_TOTALS, &old));
	CH_TRY(ch_input_load(cli, operands->items[operands->count - 1], CH_DETAIL_TOTALS, &snapshot));
	json_auto_t *data = NULL;
	CH_TRY(ch_page_data(cli, old, snapshot, &data));
	if (cli->partial && cli->options.strict)
		return NULL; // refused on the way out

	CH_AUTO_TEXT html = {0};
	ch_page_render(data, false, &html);
	bool is_piped = ch_target_is_stdout(cli->options.output);
	CH_TRY(ch_report_write(cli->options.output, &html));
	if (is_piped)
		return NULL;
	if (cli->options.json) {
		json_t *result = ch_json_totals(cli, snapshot);
		json_object_set_new(result, "output", ch_json_text(cli->options.output));
		ch_json_print(result);
	} else if (!cli->options.quiet) {
		ch_cli_say("wrote %s (%s)", cli->options.output, ch_size_figure(html.length).text);
	}
	return NULL;
}
