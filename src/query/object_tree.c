#include "src/query/object_tree.h"

#include "src/query/retention.h"
#include "src/query/totals.h"

enum {
	// A pointer from further beneath an element than this is taken to be the element's own.
	LONGEST_CLIMB = 64,
	AHEAD =
	    16, // the dominators' order is not that of the blocks, so their entries are fetched early
};

static bool is_node_type(const struct ch_snapshot *snapshot, const struct ch_row *row)
{
	return ch_ends_with(ch_snapshot_text(snapshot, row->type), " node");
}

// A library's nodes are known by their name. The user's own structs are a list unless they branch,
// as those of a tree or a graph do. The first of a ring dominates all the others, and is no branch.
static void find_linked_rows(struct ch_object_tree *tree, const ch_block *dominator)
{
	const struct ch_snapshot *snapshot = tree->snapshot;
	const uint32_t *row = snapshot->row;
	CH_AUTO_FREE bool *branches = ch_alloc(ch_snapshot_row_count(snapshot), sizeof(*branches));
	CH_AUTO_FREE bool *leads = ch_alloc_column(tree->top, sizeof(*leads));
	for (ch_block block = 0; block < tree->top; block++) {
		ch_block above = dominator[block];
		if (above == CH_NO_BLOCK || row[above] != row[block] || branches[row[block]])
			continue;
		tree->is_linked[row[block]] = true;
		branches[row[block]] =
		    leads[above] && dominator[above] != CH_NO_BLOCK && row[dominator[above]] == row[above];
		leads[above] = true;
	}
	for (size_t i = 0; i < ch_snapshot_row_count(snapshot); i++) {
		const struct ch_row *each = ch_snapshot_row(snapshot, i);
		tree->is_linked[i] =
		    is_node_type(snapshot, each) || (tree->is_linked[i] && each->type && !branches[i]);
	}
}

// Flags the elements that had others beneath them, and says whether there are any.
static bool lift_elements(struct ch_object_tree *tree, const struct ch_dominators *dominators,
                          bool *was_leading)
{
	const uint32_t *row = tree->snapshot->row;
	for (ch_block block = 0; block < tree->top; block++)
		tree->parent[block] = CH_MIN(dominators->parent[block], tree->top);
	bool has_any = false;
	for (size_t i = 0; i < tree->top; i++) {
		if (i + AHEAD < tree->top) {
			__builtin_prefetch(&row[dominators->order[i + AHEAD]]);
			__builtin_prefetch(&tree->parent[dominators->order[i + AHEAD]]);
		}
		ch_block block = dominators->order[i], above = tree->parent[block];
		if (tree->is_linked[row[block]] && above != tree->top && row[above] == row[block]) {
			tree->parent[block] = tree->parent[above];
			was_leading[above] = has_any = true;
		}
	}
	return has_any;
}

static bool is_beside(const struct ch_object_tree *tree, ch_block block, ch_block element)
{
	for (unsigned i = 0; i < LONGEST_CLIMB && block != element && block != tree->top; i++) {
		if (tree->parent[block] == tree->parent[element])
			return true;
		block = tree->parent[block];
	}
	return false;
}

// What an element dominates may be pointed to from those that were beneath it.
static void lift_shared(struct ch_object_tree *tree, const bool *was_leading)
{
	const struct ch_edges *edges = &tree->snapshot->edges;
	const struct ch_snapshot *snapshot = tree->snapshot;
	for (ch_block source = 0; source < tree->top; source++) {
		for (size_t edge = edges->first[source]; edge < edges->first[source + 1]; edge++) {
			if (edge + AHEAD < edges->count)
				__builtin_prefetch(&tree->parent[edges->target[edge + AHEAD]]);
			ch_block target = edges->target[edge], element = tree->parent[target];
			if (element != source && was_leading[element] && !ch_edge_is_weak(edges, edge) &&
			    is_beside(tree, source, element) &&
			    (ch_row_of(snapshot, source)->state == CH_STATE_REACHABLE ||
			     ch_row_of(snapshot, target)->state != CH_STATE_REACHABLE))
				tree->parent[target] = tree->parent[element];
		}
	}
}

static void add_up(struct ch_object_tree *tree, const ch_block *order)
{
	const struct ch_snapshot *snapshot = tree->snapshot;
	struct ch_object_node *nodes = tree->nodes;
	for (ch_block block = 0; block < tree->top; block++) {
		uint32_t count =
		    snapshot->slabs.count ? ch_mixed_total(ch_mixed_of_block(snapshot, block)).count : 1;
		nodes[block] = (struct ch_object_node){ch_own_bytes(snapshot, block), count, CH_NO_BLOCK};
	}
	nodes[tree->top].first_child = CH_NO_BLOCK;
	for (size_t i = tree->top; i-- > 0;) {
		if (i >= AHEAD) {
			__builtin_prefetch(&nodes[order[i - AHEAD]]);
			__builtin_prefetch(&tree->parent[order[i - AHEAD]]);
		}
		struct ch_object_node *node = &nodes[order[i]], *parent = &nodes[tree->parent[order[i]]];
		parent->bytes += node->bytes;
		parent->count += node->count;
	}
	for (ch_block block = tree->top; block-- > 0;) {
		tree->next_sibling[block] = nodes[tree->parent[block]].first_child;
		nodes[tree->parent[block]].first_child = block;
	}
}

struct ch_object_tree *ch_object_tree_create(const struct ch_snapshot *snapshot,
                                             const struct ch_dominators *dominators)
{
	size_t count = snapshot->live.count;
	struct ch_object_tree *tree = CH_NEW(struct ch_object_tree);
	*tree = (struct ch_object_tree){
	    .snapshot = snapshot,
	    .top = count,
	    .parent = ch_alloc_column(count + 1, sizeof(*tree->parent)),
	    .nodes = ch_alloc_column(count + 1, sizeof(*tree->nodes)),
	    .next_sibling = ch_alloc_column(count + 1, sizeof(*tree->next_sibling)),
	    .is_linked = ch_alloc(ch_snapshot_row_count(snapshot), sizeof(*tree->is_linked)),
	};
	find_linked_rows(tree, dominators->parent);
	CH_AUTO_FREE bool *was_leading = ch_alloc_column(count + 1, sizeof(*was_leading));
	if (lift_elements(tree, dominators, was_leading))
		lift_shared(tree, was_leading);
	add_up(tree, dominators->order);
	return tree;
}

void ch_object_tree_destroy(struct ch_object_tree *tree)
{
	if (!tree)
		return;
	free(tree->parent);
	free(tree->nodes);
	free(tree->next_sibling);
	free(tree->is_linked);
	free(tree);
}
