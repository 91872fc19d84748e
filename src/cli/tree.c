#include "src/cli/input.h"
#include "src/cli/json.h"
#include "src/cli/print.h"
#include "src/cli/sites.h"

#define USUAL_THRESHOLD ((struct ch_limit){.is_percent = true, .percent = 1})

// Recursion in this file is bounded by the depth of the tree.
struct view {
	const struct ch_cli *cli;
	bool is_of_calls;
	uint64_t whole;    // the bytes that shares are taken of
	uint64_t smallest; // of the nodes to show
};

// The children of a node: those to show, and the sum of the others.
struct cut {
	size_t shown, rest_count;
	struct ch_tally rest;
};

static struct cut cut_children(const struct view *view, const struct ch_tree_node *node,
                               size_t depth)
{
	uint64_t deepest = view->cli->options.depth.value;
	size_t most =
	    deepest && depth >= deepest ? 0 : ch_cli_rows(view->cli, node->children.count, SIZE_MAX);
	struct cut cut = {0};
	CH_FOR_EACH (child, &node->children) {
		// A last leaf takes no more room than the line that would stand for it.
		bool is_last_leaf = cut.shown == node->children.count - 1 && !(*child)->children.count;
		if (cut.shown < most && ((*child)->sums->total.bytes >= view->smallest ||
		                         (is_last_leaf && !view->cli->options.threshold.is_set))) {
			cut.shown++;
		} else {
			cut.rest_count++;
			ch_tally_add(&cut.rest, (*child)->sums->total);
		}
	}
	return cut;
}

static json_t *json_node(const struct view *view, const struct ch_tree_node *node, size_t depth)
{
	struct cut cut = cut_children(view, node, depth);
	json_t *object = ch_json_row(node->path, node->sums->total), *children = json_array();
	for (size_t i = 0; i < cut.shown; i++)
		json_array_append_new(children, json_node(view, node->children.items[i], depth + 1));
	json_object_set_new(object, "label", json_string(node->label));
	ch_json_set_declaration(object, node->declared_type, node->file, node->line);
	json_object_update_new(
	    object, json_pack("{so so so so}", "waste",
	                      view->is_of_calls ? json_null() : json_integer(node->sums->total_waste),
	                      "self", ch_json_tally(node->sums->self), "rest", ch_json_tally(cut.rest),
	                      "children", children));
	return object;
}

static void print_figures(const struct view *view, struct ch_tally total, struct ch_tally self,
                          size_t depth)
{
	printf("%10s %6s %11s %10s %11s  %*s", ch_size_figure(total.bytes).text,
	       ch_percent_figure(total.bytes, view->whole).text, ch_count_figure(total.count).text,
	       ch_size_figure(self.bytes).text, ch_count_figure(self.count).text, 2 * (int)depth, "");
}

static void print_children(const struct view *view, const struct ch_tree_node *node, size_t depth)
{
	struct cut cut = cut_children(view, node, depth);
	for (size_t i = 0; i < cut.shown; i++) {
		const struct ch_tree_node *child = node->children.items[i];
		print_figures(view, child->sums->total, child->sums->self, depth);
		ch_print(view->cli, depth ? CH_PLAIN : CH_BOLD, "%s%s",
		         depth && view->cli->options.invert ? "← " : "", child->label);
		ch_print_declaration(view->cli, ch_node_type(child), child->file, child->line);
		print_children(view, child, depth + 1);
	}
	if (cut.rest_count) {
		print_figures(view, cut.rest, cut.rest, depth);
		ch_print(view->cli, CH_DIM, "(%s more)\n", ch_count_figure(cut.rest_count).text);
	}
}

static void print_tree(const struct view *view, const struct ch_tree_node *top)
{
	const struct ch_options *options = &view->cli->options;
	static const char *const headings[2][2] = {{"owner", "type ← holder"},
	                                           {"call", "site ← caller"}};
	if (options->filter || options->type)
		ch_print_tally(view->cli, CH_PLAIN, "matching", top->sums->total, "");
	ch_print(view->cli, CH_DIM, "\n%10s %6s %11s %10s %11s  %s\n", "bytes", "share", "blocks",
	         "own bytes", "own blocks", headings[view->is_of_calls][options->invert]);
	print_children(view, top, 0);
	if (top->sums->self.count) {
		print_figures(view, top->sums->self, top->sums->self, 0);
		puts("?");
	}
}

static struct ch_tree *tree_of(const struct ch_cli *cli, const struct ch_snapshot *snapshot,
                               enum ch_key key)
{
	const struct ch_options *options = &cli->options;
	struct ch_filter filter = {.type = options->type, .any = options->filter};
	if (key == CH_KEY_SITE)
		return ch_tree_of_calls(&snapshot, 1, filter, ch_cli_site_view(cli),
		                        options->invert ? CH_CALLEES_FIRST : CH_CALLERS_FIRST);
	return options->invert ? ch_tree_invert(snapshot, filter)
	                       : ch_tree_create(&snapshot, 1, filter);
}

struct ch_error *ch_run_tree(struct ch_cli *cli)
{
	const struct ch_options *options = &cli->options;
	CH_AUTO(ch_snapshot) *snapshot = NULL;
	CH_TRY(ch_input_load(cli, cli->operands.items[0], CH_DETAIL_TOTALS, &snapshot));
	enum ch_key key = CH_KEY_OWNER;
	CH_TRY(ch_cli_choose_key(cli, &snapshot, 1, &key));
	CH_AUTO(ch_tree) *tree = tree_of(cli, snapshot, key);

	const struct ch_tree_node *top = tree->nodes.items[0];
	bool wants_all = options->json || options->rows.is_set;
	struct view view = {
	    .cli = cli, .is_of_calls = key == CH_KEY_SITE, .whole = top->sums->total.bytes};
	if (options->threshold.is_set || !wants_all)
		view.smallest = ch_limit_bytes(
		    options->threshold.is_set ? options->threshold : USUAL_THRESHOLD, view.whole);
	if (options->json) {
		json_t *result = ch_json_totals(cli, snapshot);
		if (view.is_of_calls)
			ch_json_set_site_basis(cli, snapshot, result);
		json_object_set_new(result, "tree",
		                    ch_totals_of(snapshot).has_heap || snapshot->sites.is_profile
		                        ? json_node(&view, top, 0)
		                        : json_null());
		ch_json_print(result);
	} else if (ch_print_headline(cli, snapshot)) {
		if (view.is_of_calls)
			ch_print_site_basis(cli, snapshot);
		print_tree(&view, top);
	}
	return NULL;
}
