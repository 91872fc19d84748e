#include "src/query/outline.h"

// The loader and libc keep a few pages in every process.
enum {
	USUAL_SMALLEST_HOLDER = 64 << 10
};

#define USUAL_THRESHOLD ((struct ch_limit){.is_percent = true, .percent = 1})

static struct ch_tree *tree_of(const struct ch_snapshot *snapshot, struct ch_outline_query query)
{
	if (query.by_site)
		return ch_tree_of_calls(&snapshot, 1, query.filter, query.sites,
		                        query.is_inverted ? CH_CALLEES_FIRST : CH_CALLERS_FIRST);
	return query.is_inverted ? ch_tree_invert(snapshot, query.filter)
	                         : ch_tree_create(&snapshot, 1, query.filter);
}

static struct ch_outline *outline_of(const struct ch_snapshot *snapshot,
                                     struct ch_outline_query query)
{
	struct ch_tree *tree = tree_of(snapshot, query);
	struct ch_outline *outline = CH_NEW(struct ch_outline);
	*outline = (struct ch_outline){snapshot, query, tree, .top = tree->nodes.items[0]};
	if (query.threshold.is_set || query.folds_small)
		outline->smallest =
		    ch_limit_bytes(query.threshold.is_set ? query.threshold : USUAL_THRESHOLD,
		                   outline->top->sums->total.bytes);
	return outline;
}

struct ch_outline *ch_outline_create(const struct ch_snapshot *snapshot,
                                     struct ch_outline_query query)
{
	struct ch_outline *outline = outline_of(snapshot, query);
	if (snapshot->outside_rows.count && !query.by_site) {
		outline->outside_view = ch_view_of_outside(snapshot);
		outline->outside = outline_of(&outline->outside_view->snapshot, query);
	}
	outline->has_holders = snapshot->account.used_basis && !query.by_site && !query.is_inverted;
	outline->smallest_holder = query.threshold.is_set ? outline->smallest
	                           : query.folds_small    ? USUAL_SMALLEST_HOLDER
	                                                  : 0;
	if (outline->has_holders)
		ch_region_holders_find(snapshot, query.filter, &outline->holders);
	return outline;
}

void ch_outline_destroy(struct ch_outline *outline)
{
	if (!outline)
		return;
	ch_outline_destroy(outline->outside);
	ch_view_destroy(outline->outside_view);
	ch_tree_destroy(outline->tree);
	ch_region_holders_release(&outline->holders);
	free(outline);
}

struct ch_cut ch_outline_cut(const struct ch_outline *outline, const struct ch_tree_node *node,
                             size_t depth)
{
	const struct ch_outline_query *query = &outline->query;
	size_t most = query->depth && depth >= query->depth ? 0 : query->most_children ?: SIZE_MAX;
	struct ch_cut cut = {0};
	CH_FOR_EACH (child, &node->children) {
		// A last leaf takes no more room than the line that would stand for it.
		bool is_last_leaf = cut.shown == node->children.count - 1 && !(*child)->children.count;
		if (cut.shown < most && ((*child)->sums->total.bytes >= outline->smallest ||
		                         (is_last_leaf && !query->threshold.is_set))) {
			cut.shown++;
		} else {
			cut.rest_count++;
			ch_mixed_add(&cut.rest, ch_mixed((*child)->sums->total, (*child)->sums->total_objects));
		}
	}
	return cut;
}
