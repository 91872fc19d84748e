#include "src/query/diff.h"
#include "src/cli/ci.h"
#include "src/cli/input.h"
#include "src/cli/json.h"
#include "src/cli/print.h"
#include "src/cli/results.h"
#include "src/cli/sites.h"

enum {
	USUAL_ROWS = 15,
	SHOWN_SUSPECTS = 5,
	SHOWN_LEVELS = 3, // beneath a suspect
	SHOWN_PARTS = 10, // a node beneath a suspect is shown if it has this part of the growth
};

struct view {
	const struct ch_cli *cli;
	const struct ch_ci *ci;
	const struct ch_diff *diff;
	enum ch_key key;
	bool has_trends;
};

static void set_delta(json_t *object, struct ch_delta delta)
{
	json_object_set_new(object, "count_delta", json_integer(delta.count));
	json_object_set_new(object, "bytes_delta", json_integer(delta.bytes));
}

static void set_trend(const struct view *view, json_t *object, enum ch_trend trend)
{
	json_object_set_new(object, "trend",
	                    ch_json_text(view->has_trends ? ch_trend_name(trend) : NULL));
}

static json_t *set_change(const struct view *view, json_t *object, const struct ch_change *change)
{
	json_object_set_new(object, "old", ch_json_tally(change->before));
	json_object_set_new(object, "new", ch_json_tally(change->after));
	set_delta(object, change->delta);
	if (view->has_trends) {
		json_t *series = json_array();
		for (size_t i = 0; i < view->cli->operands.count; i++)
			json_array_append_new(series, json_integer(change->bytes[i]));
		json_object_set_new(object, "bytes_series", series);
		set_trend(view, object, change->trend);
	}
	return object;
}

static json_t *json_suspect(const struct view *view, const struct ch_suspect *suspect)
{
	const struct ch_tree_node *node = suspect->node;
	json_t *object = json_pack("{ss}", "name", node->path);
	set_delta(object, suspect->delta);
	ch_json_set_declaration(object, node->declared_type, node->file, node->line);
	set_trend(view, object, suspect->trend);
	return object;
}

static json_t *json_diff(const struct view *view)
{
	const struct ch_diff *diff = view->diff;
	json_t *result = ch_json_result(view->cli), *suspects = json_array(), *rows = json_array();
	CH_FOR_EACH (suspect, &diff->suspects)
		json_array_append_new(suspects, json_suspect(view, suspect));
	for (size_t i = 0; i < ch_cli_rows(view->cli, diff->rows.count, USUAL_ROWS); i++) {
		const struct ch_change *row = &diff->rows.items[i];
		json_array_append_new(rows, set_change(view, json_pack("{ss}", "name", row->name), row));
	}
	bool is_live = diff->has_heap && !diff->kind;
	json_t *live = is_live ? json_object() : json_null();
	if (diff->kind)
		json_object_set_new(result, "measure", json_string(diff->kind->measure));
	if (is_live)
		set_delta(live, diff->live.delta);
	json_object_update_new(result, json_pack("{so so ss so}", "live", live, "suspects", suspects,
	                                         "by", ch_key_names[view->key], "rows", rows));
	json_object_set_new(result, "total",
	                    diff->has_heap ? set_change(view, json_object(), &diff->live)
	                                   : json_null());
	return result;
}

json_t *ch_json_diff(const struct ch_cli *cli, const struct ch_diff *diff, enum ch_key key)
{
	return json_diff(&(struct view){.cli = cli, .diff = diff, .key = key});
}

static void print_json(const struct view *view)
{
	ch_json_print(ch_ci_with_gates(view->ci, json_diff(view)));
}

static void print_heading(const struct view *view, const char *name)
{
	ch_print(view->cli, CH_DIM, "\n%11s %11s  %s%s\n", "bytes", "blocks",
	         view->has_trends ? "trend      " : "", name);
}

static void print_delta(const struct view *view, struct ch_delta delta, const char *trend)
{
	enum ch_style style = delta.bytes > 0 ? CH_RED : delta.bytes < 0 ? CH_GREEN : CH_PLAIN;
	ch_print(view->cli, style, "%11s", ch_size_delta_figure(delta.bytes).text);
	printf(" %11s  ", ch_count_delta_figure(delta.count).text);
	if (view->has_trends)
		printf("%-11s", trend);
}

static void print_parts(const struct view *view, const struct ch_tree_node *node, int64_t whole,
                        int level)
{
	CH_FOR_EACH (child, &node->children) {
		struct ch_delta delta = ch_node_delta(view->diff->tree, *child);
		if (level > SHOWN_LEVELS || delta.bytes <= whole / SHOWN_PARTS)
			continue;
		print_delta(view, delta, "");
		printf("%*s%s", 2 * level, "", (*child)->label);
		ch_print_declaration(view->cli, ch_node_type(*child), "", 0);
		print_parts(view, *child, whole, level + 1);
	}
}

static void print_suspects(const struct view *view)
{
	const ch_suspects *suspects = &view->diff->suspects;
	size_t shown = CH_MIN(suspects->count, SHOWN_SUSPECTS);
	for (size_t i = 0; i < shown; i++) {
		const struct ch_suspect *suspect = &suspects->items[i];
		const struct ch_tree_node *node = suspect->node;
		ch_print(view->cli, i ? CH_PLAIN : CH_BOLD, "%s %s",
		         i ? "Also:         " : "\nPrime suspect:", node->path);
		if (*node->file)
			printf(" (%s:%u)", ch_base_name(node->file), node->line);
		printf(", %s of the growth\n",
		       ch_percent_figure(suspect->delta.bytes, view->diff->growth).text);
	}
	print_heading(view, view->diff->has_profile ? "site" : "owner");
	for (size_t i = 0; i < shown; i++) {
		const struct ch_suspect *suspect = &suspects->items[i];
		print_delta(view, suspect->delta, ch_trend_name(suspect->trend));
		fputs(suspect->node->path, stdout);
		ch_print_declaration(view->cli, suspect->node->declared_type, "", 0);
		print_parts(view, suspect->node, suspect->delta.bytes, 1);
	}
}

static void print_rows(const struct view *view)
{
	const struct ch_diff *diff = view->diff;
	size_t shown = ch_cli_rows(view->cli, diff->rows.count, USUAL_ROWS);
	printf("\nAll changes by %s, each block counted once:", ch_key_names[view->key]);
	print_heading(view, ch_key_names[view->key]);
	struct ch_delta rest = diff->live.delta;
	for (size_t i = 0; i < shown; i++) {
		const struct ch_change *row = &diff->rows.items[i];
		print_delta(view, row->delta, ch_trend_name(row->trend));
		puts(row->name);
		rest.count -= row->delta.count;
		rest.bytes -= row->delta.bytes;
	}
	if (shown < diff->rows.count) {
		print_delta(view, rest, "");
		ch_print(view->cli, CH_DIM, "(%s more)\n", ch_count_figure(diff->rows.count - shown).text);
	}
}

static void print_text(const struct view *view)
{
	const struct ch_diff *diff = view->diff;
	if (!diff->has_heap) {
		ch_print(view->cli, CH_YELLOW,
		         "live heap  cannot be compared: an input has no heap that could be read\n");
		return;
	}
	printf("%-11s", diff->live.name);
	for (size_t i = 0; i < view->cli->operands.count; i++)
		printf("%s%s", i ? " -> " : "", ch_size_figure(diff->live.bytes[i]).text);
	ch_print(view->cli, CH_BOLD, "   %s, %s block%s",
	         ch_size_delta_figure(diff->live.delta.bytes).text,
	         ch_count_delta_figure(diff->live.delta.count).text,
	         llabs(diff->live.delta.count) == 1 ? "" : "s");
	putchar('\n');
	ch_print_partial(view->cli);
	if (diff->suspects.count)
		print_suspects(view);
	else
		puts(diff->rows.count ? "\nNo suspect: nothing kept growing." : "\nNo change.");
	if (diff->rows.count)
		print_rows(view);
}

static void add_changes(struct ch_ci *ci, const struct ch_diff *diff, enum ch_key key)
{
	CH_AUTO_TEXT details = {0};
	CH_FOR_EACH (warning, &ci->cli->warnings)
		ch_text_format(&details, "warning: %s [%s]\n", warning->message, warning->code);
	for (size_t i = 0; i < CH_MIN(diff->suspects.count, SHOWN_SUSPECTS); i++) {
		const struct ch_suspect *suspect = &diff->suspects.items[i];
		ch_text_format(&details, "suspect: %s, %s\n", suspect->node->path,
		               ch_size_delta_figure(suspect->delta.bytes).text);
	}
	if (diff->rows.count)
		ch_text_format(&details, "\n%11s %11s  %s\n", "bytes", "blocks", ch_key_names[key]);
	for (size_t i = 0; i < CH_MIN(diff->rows.count, USUAL_ROWS); i++) {
		const struct ch_change *row = &diff->rows.items[i];
		ch_text_format(&details, "%11s %11s  %s\n", ch_size_delta_figure(row->delta.bytes).text,
		               ch_count_delta_figure(row->delta.count).text, row->name);
	}
	CH_AUTO_FREE char *message = ch_format("%s -> %s", ch_size_figure(diff->live.before.bytes).text,
	                                       ch_size_figure(diff->live.after.bytes).text);
	ch_cases_add(&ci->cases, "heap", CH_PASSED, "growth", diff->has_heap ? message : "no heap",
	             ch_text_string(&details));
}

static void judge(struct ch_ci *ci, const struct ch_diff *diff, struct ch_snapshot **snapshots)
{
	size_t count = ci->cli->operands.count;
	const char *lack = NULL;
	for (size_t i = 0; !lack && i < count; i++)
		lack = ch_total_gate_lack(snapshots[i]);
	ch_ci_fail_over(ci, lack, "the live heap grew by", CH_MAX(diff->live.delta.bytes, 0),
	                diff->live.before.bytes);
	ch_ci_judge(ci, NULL, snapshots[0], snapshots[count - 1]);
}

static struct ch_error *compare(struct ch_cli *cli, struct ch_ci *ci,
                                struct ch_snapshot **snapshots)
{
	size_t count = cli->operands.count;
	for (size_t i = 0; i < count; i++)
		CH_TRY(ch_input_load(cli, cli->operands.items[i], CH_DETAIL_TOTALS, &snapshots[i]));
	enum ch_key key = CH_KEY_OWNER;
	CH_TRY(ch_cli_choose_key(cli, snapshots, count, &key));
	CH_AUTO(ch_diff) *diff = ch_diff_create_viewed((const struct ch_snapshot *const *)snapshots,
	                                               count, key, ch_cli_site_view(cli));
	CH_FOR_EACH (warning, &diff->warnings)
		ch_cli_warn(cli, NULL, warning->code, warning->message);
	judge(ci, diff, snapshots);
	add_changes(ci, diff, key);
	struct view view = {cli, ci, diff, key, .has_trends = count > 2};
	(cli->options.json ? print_json : print_text)(&view);
	return NULL;
}

static struct ch_error *run_diff(struct ch_cli *cli, struct ch_ci *ci)
{
	CH_AUTO_FREE struct ch_snapshot **snapshots = ch_alloc(cli->operands.count, sizeof(*snapshots));
	struct ch_error *error = compare(cli, ci, snapshots);
	for (size_t i = 0; i < cli->operands.count; i++)
		ch_snapshot_destroy(snapshots[i]);
	return error;
}

struct ch_error *ch_run_diff(struct ch_cli *cli)
{
	return ch_ci_run(cli, run_diff);
}
