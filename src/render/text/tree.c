// Recursion in this file is bounded by the depth of the tree.
#include "src/render/text/tree.h"

#include "src/render/text/account.h"

#include <stdio.h>

enum {
	USUAL_HOLDERS = 10,
	FIGURES_WIDTH = 54, // at most
};

static bool has_objects(const struct ch_outline *outline)
{
	return outline->top->sums->total_objects;
}

// Returns the width of the column of objects.
static int print_figures(const struct ch_outline *outline, struct ch_mixed_tally total,
                         struct ch_tally self, size_t depth)
{
	printf("%10s %6s %11s", ch_size_figure(total.bytes).text,
	       ch_percent_figure(total.bytes, outline->top->sums->total.bytes).text,
	       ch_count_figure(total.count).text);
	int width = ch_print_objects(has_objects(outline), total.objects);
	printf(" %10s %11s  %*s", ch_size_figure(self.bytes).text, ch_count_figure(self.count).text,
	       2 * (int)depth, "");
	return width;
}

static void print_children(const struct ch_display *display, const struct ch_outline *outline,
                           const struct ch_tree_node *node, size_t depth)
{
	struct ch_cut cut = ch_outline_cut(outline, node, depth);
	for (size_t i = 0; i < cut.shown; i++) {
		const struct ch_tree_node *child = node->children.items[i];
		const struct ch_sums *sums = child->sums;
		size_t taken =
		    print_figures(outline, ch_mixed(sums->total, sums->total_objects), sums->self, depth);
		bool has_arrow = depth && outline->query.is_inverted;
		taken += FIGURES_WIDTH + 2 * (depth + has_arrow);
		fputs(has_arrow ? "← " : "", stdout);
		taken += ch_print_name(display, depth ? CH_PLAIN : CH_BOLD, taken, child->label);
		ch_print_declaration(display, taken, ch_node_type(child), child->file, child->line);
		print_children(display, outline, child, depth + 1);
	}
	if (cut.rest_count) {
		print_figures(outline, cut.rest, (struct ch_tally){cut.rest.count, cut.rest.bytes}, depth);
		ch_print(display, CH_DIM, "(%s more)\n", ch_count_figure(cut.rest_count).text);
	}
}

static void print_holder(const struct ch_display *display, const struct ch_snapshot *snapshot,
                         const struct ch_region_holder *holder)
{
	const struct ch_owner *owner = &snapshot->owners.items[holder->owner];
	CH_AUTO_TEXT path = {0};
	ch_print_region_figures(holder->extent, holder->count);
	size_t width = ch_print_name(display, CH_BOLD, FIGURES_WIDTH,
	                             ch_owner_name(snapshot, holder->owner, &path));
	ch_print_declaration(display, FIGURES_WIDTH + width,
	                     ch_snapshot_text(snapshot, owner->declared_type),
	                     ch_snapshot_text(snapshot, owner->file), owner->line);
	CH_FOR_EACH (region, &holder->regions) {
		ch_print_region_figures((*region)->extent, (*region)->count);
		printf("  %s%s\n", ch_snapshot_text(snapshot, (*region)->label),
		       (*region)->confidence == CH_CONFIDENCE_GUESS ? " (a guess)" : "");
	}
}

static void print_holders(const struct ch_display *display, const struct ch_outline *outline)
{
	const ch_region_holders *holders = &outline->holders;
	size_t most = ch_display_rows(display, holders->count, USUAL_HOLDERS), shown = 0;
	struct ch_region_holder rest = {0};
	CH_FOR_EACH (holder, holders) {
		if (shown == most || holder->extent.bytes < outline->smallest_holder) {
			rest.count += holder->count;
			ch_extent_add(&rest.extent, holder->extent);
			continue;
		}
		if (!shown++)
			ch_print_region_heading(display, "owner, outside the heap");
		print_holder(display, outline->snapshot, holder);
	}
	if (shown && shown < holders->count) {
		ch_print_region_figures(rest.extent, rest.count);
		ch_print(display, CH_DIM, "(%s more)\n", ch_count_figure(holders->count - shown).text);
	}
}

static void print_table(const struct ch_display *display, const struct ch_outline *outline,
                        bool is_outside)
{
	static const char *const headings[2][2] = {{"owner", "type ← holder"},
	                                           {"call", "site ← caller"}};
	const struct ch_sums *sums = outline->top->sums;
	ch_print(display, CH_DIM, "\n%10s %6s %11s%s %10s %11s  %s%s\n", "bytes", "share",
	         is_outside ? "slabs" : "blocks", ch_objects_heading(has_objects(outline)), "own bytes",
	         is_outside ? "own slabs" : "own blocks",
	         headings[outline->query.by_site][outline->query.is_inverted],
	         is_outside ? ", in pools outside malloc" : "");
	print_children(display, outline, outline->top, 0);
	if (sums->self.count || sums->self_objects) {
		print_figures(outline, ch_mixed(sums->self, sums->self_objects), sums->self, 0);
		puts("?");
	}
}

static void print_heap(const struct ch_display *display, const struct ch_outline *outline)
{
	const struct ch_outline_query *query = &outline->query;
	const struct ch_sums *sums = outline->top->sums;
	if (!ch_print_headline(display, outline->snapshot))
		return;
	if (query->by_site)
		ch_print_site_basis(display, outline->snapshot, query->sites);
	if (query->filter.any || query->filter.type)
		ch_print_mixed(display, CH_PLAIN, "matching", ch_mixed(sums->total, sums->total_objects),
		               "");
	print_table(display, outline, false);
	if (outline->outside && outline->outside->top->sums->total.bytes)
		print_table(display, outline->outside, true);
}

void ch_print_outline(const struct ch_display *display, const struct ch_outline *outline)
{
	print_heap(display, outline);
	print_holders(display, outline);
}
