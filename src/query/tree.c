#include "src/query/tree.h"

#include "base/type_keywords.h"
#include "src/query/glob.h"

#include <string.h>

// Which owners match the glob, or lie beneath one that does.
static bool *match_owners(const struct ch_snapshot *snapshot, const char *glob)
{
	bool *matches = ch_alloc(snapshot->owners.count, sizeof(*matches));
	CH_AUTO_TEXT path = {0};
	for (size_t i = 1; glob && i < snapshot->owners.count; i++) {
		const struct ch_owner *owner = &snapshot->owners.items[i];
		matches[i] = matches[owner->parent] ||
		             ch_glob_match(glob, ch_snapshot_text(snapshot, owner->label)) ||
		             ch_glob_match(glob, ch_owner_name(snapshot, i, &path));
	}
	return matches;
}

// `order *[]` and `?` are globs by accident. One that is some row's type means only that type.
static bool is_a_type(const struct ch_snapshot *snapshot, const char *glob)
{
	for (size_t i = 0; glob && i < ch_snapshot_row_count(snapshot); i++) {
		if (strcmp(ch_row_type(snapshot, ch_snapshot_row(snapshot, i)), glob) == 0)
			return true;
	}
	return false;
}

static bool match_type(const char *glob, bool is_exact, const char *type)
{
	return is_exact ? strcmp(glob, type) == 0 : ch_glob_match(glob, type);
}

bool *ch_filter_rows(const struct ch_snapshot *snapshot, struct ch_filter filter)
{
	CH_AUTO_FREE bool *by_owner = match_owners(snapshot, filter.owner);
	CH_AUTO_FREE bool *by_any = match_owners(snapshot, filter.any);
	CH_AUTO_FREE char *type_glob = filter.type ? ch_without_type_keywords(filter.type) : NULL;
	CH_AUTO_FREE char *any_glob = filter.any ? ch_without_type_keywords(filter.any) : NULL;
	bool type_is_exact = is_a_type(snapshot, type_glob),
	     any_is_exact = is_a_type(snapshot, any_glob);
	bool *chosen = ch_alloc(ch_snapshot_row_count(snapshot), sizeof(*chosen));
	for (size_t i = 0; i < ch_snapshot_row_count(snapshot); i++) {
		const struct ch_row *row = ch_snapshot_row(snapshot, i);
		const char *type = ch_row_type(snapshot, row);
		chosen[i] = (!type_glob || match_type(type_glob, type_is_exact, type)) &&
		            (!filter.owner || by_owner[row->owner]) &&
		            (!any_glob || by_any[row->owner] || match_type(any_glob, any_is_exact, type));
	}
	return chosen;
}

static struct ch_tree_node *add_node(struct ch_tree *tree, struct ch_tree_node *parent,
                                     const char *path, const char *label)
{
	struct ch_tree_node *node = ch_alloc(1, sizeof(*node) + tree->width * sizeof(*node->sums));
	node->label = label;
	node->path = path;
	node->declared_type = node->file = node->library = node->type = "";
	node->parent = parent;
	node->index = tree->nodes.count;
	CH_PUSH(&tree->nodes, node);
	if (parent)
		CH_PUSH(&parent->children, node);
	return node;
}

// Paths are numbered in the order of first use, so while a tree is built the node of path N is at
// N.
static struct ch_tree_node *node_at(struct ch_tree *tree, struct ch_tree_node *parent,
                                    const char *path, const char *label)
{
	ch_name index = ch_names_add(&tree->paths, path);
	return index < tree->nodes.count
	           ? tree->nodes.items[index]
	           : add_node(tree, parent, ch_names_text(&tree->paths, index), label);
}

static struct ch_tree *empty_tree(size_t width)
{
	struct ch_tree *tree = CH_NEW(struct ch_tree);
	tree->width = width;
	node_at(tree, NULL, "", "");
	return tree;
}

static void describe(struct ch_tree_node *node, const struct ch_snapshot *snapshot,
                     const struct ch_owner *owner)
{
	node->kind = owner->kind;
	node->confidence = owner->confidence;
	node->doubt = owner->doubt;
	if (owner->library)
		node->library = ch_snapshot_text(snapshot, owner->library);
	if (owner->declared_type)
		node->declared_type = ch_snapshot_text(snapshot, owner->declared_type);
	if (owner->file) {
		node->file = ch_snapshot_text(snapshot, owner->file);
		node->line = owner->line;
	}
}

static void add_row(struct ch_sums *sums, const struct ch_row *row)
{
	ch_tally_add(&sums->self, row->tally);
	sums->self_waste += row->waste;
	sums->self_objects += row->objects;
}

// Recursion is bounded by the depth of owners. `nodes` holds those found so far, by owner.
static struct ch_tree_node *node_of(struct ch_tree *tree, const struct ch_snapshot *snapshot,
                                    uint32_t index, struct ch_tree_node **nodes)
{
	if (nodes[index])
		return nodes[index];
	const struct ch_owner *owner = &snapshot->owners.items[index];
	struct ch_tree_node *parent = node_of(tree, snapshot, owner->parent, nodes);
	const char *label = ch_snapshot_text(snapshot, owner->label);
	if (tree->omits_offsets && owner->parent && ch_starts_with(label, "+0x"))
		return nodes[index] = parent;
	CH_AUTO_TEXT path = {0};
	ch_text_add(&path, parent->path);
	ch_owner_path_extend(&path, label);
	nodes[index] = node_at(tree, parent, ch_text_string(&path), label);
	describe(nodes[index], snapshot, owner);
	return nodes[index];
}

static void add_snapshot(struct ch_tree *tree, const struct ch_snapshot *snapshot, size_t column,
                         struct ch_filter filter)
{
	CH_AUTO_FREE bool *chosen = ch_filter_rows(snapshot, filter);
	struct ch_tree_node **nodes = ch_alloc(snapshot->owners.count, sizeof(*nodes));
	CH_PUSH(&tree->by_owner, nodes);
	nodes[0] = tree->nodes.items[0];
	CH_FOR_EACH (row, &snapshot->rows) {
		if (!chosen[row - snapshot->rows.items])
			continue;
		struct ch_tree_node *node = node_of(tree, snapshot, row->owner, nodes);
		add_row(&node->sums[column], row);
		if (row->tally.bytes > node->type_bytes) {
			node->type = ch_snapshot_text(snapshot, row->type);
			node->type_bytes = row->tally.bytes;
		}
	}
}

static int compare_nodes(const void *left, const void *right, void *width)
{
	const struct ch_tree_node *a = *(struct ch_tree_node *const *)left,
	                          *b = *(struct ch_tree_node *const *)right;
	size_t last = *(size_t *)width - 1;
	return ch_compare_largest(a->sums[last].total, a->label, b->sums[last].total, b->label);
}

static struct ch_tree *sum_up(struct ch_tree *tree)
{
	for (size_t i = tree->nodes.count; i-- > 0;) {
		struct ch_tree_node *node = tree->nodes.items[i];
		for (size_t column = 0; column < tree->width; column++) {
			struct ch_sums *sums = &node->sums[column];
			ch_tally_add(&sums->total, sums->self);
			sums->total_waste += sums->self_waste;
			sums->total_objects += sums->self_objects;
			if (node->parent) {
				ch_tally_add(&node->parent->sums[column].total, sums->total);
				node->parent->sums[column].total_waste += sums->total_waste;
				node->parent->sums[column].total_objects += sums->total_objects;
			}
		}
		if (node->children.count)
			qsort_r(node->children.items, node->children.count, sizeof(*node->children.items),
			        compare_nodes, &tree->width);
	}
	return tree;
}

bool ch_has_older_owners(const struct ch_snapshot *snapshot)
{
	return snapshot->rows.count && snapshot->owners.items[0].confidence == CH_CONFIDENCE_UNKNOWN;
}

struct ch_tree *ch_tree_create(const struct ch_snapshot *const *snapshots, size_t count,
                               struct ch_filter filter)
{
	struct ch_tree *tree = empty_tree(count);
	for (size_t i = 0; i < count; i++)
		tree->omits_offsets |= ch_has_older_owners(snapshots[i]);
	for (size_t i = 0; i < count; i++)
		add_snapshot(tree, snapshots[i], i, filter);
	return sum_up(tree);
}

// A step such as "[]" or ".cache" means nothing alone, so upside down it is joined to the steps
// before it. Writes the joined label, and returns the owner that comes before it.
static uint32_t holder_label(const struct ch_snapshot *snapshot, uint32_t index,
                             struct ch_text *text)
{
	const struct ch_owner *owner = &snapshot->owners.items[index];
	const char *label = ch_snapshot_text(snapshot, owner->label);
	uint32_t before = owner->parent;
	if (before && (label[0] == '.' || label[0] == '[' || owner->kind == CH_OWNER_ELEMENTS))
		before = holder_label(snapshot, before, text);
	ch_owner_path_extend(text, label);
	return before;
}

struct ch_tree *ch_tree_invert(const struct ch_snapshot *snapshot, struct ch_filter filter)
{
	struct ch_tree *tree = empty_tree(1);
	CH_AUTO_FREE bool *chosen = ch_filter_rows(snapshot, filter);
	CH_FOR_EACH (row, &snapshot->rows) {
		if (!chosen[row - snapshot->rows.items])
			continue;
		const char *type = ch_row_type(snapshot, row);
		struct ch_tree_node *node = node_at(tree, tree->nodes.items[0], type, type);
		node->kind = CH_OWNER_GROUP;
		for (uint32_t index = row->owner; index;) {
			const struct ch_owner *owner = &snapshot->owners.items[index];
			CH_AUTO_TEXT label = {0};
			index = holder_label(snapshot, index, &label);
			CH_AUTO_FREE char *path = ch_format("%s ← %s", node->path, ch_text_string(&label));
			node = node_at(tree, node, path, NULL);
			if (!node->label)
				node->label = node->path + strlen(path) - label.length;
			describe(node, snapshot, owner);
		}
		add_row(node->sums, row);
	}
	return sum_up(tree);
}

// Which site rows the filter lets through.
static bool *filter_sites(const struct ch_snapshot *snapshot, struct ch_filter filter,
                          const struct ch_names *names, const ch_name *named)
{
	const struct ch_sites *sites = &snapshot->sites;
	CH_AUTO_FREE bool *by_call = ch_alloc(sites->calls.count, sizeof(*by_call));
	for (size_t call = 1; filter.any && call < sites->calls.count; call++)
		by_call[call] = by_call[sites->calls.items[call].caller] ||
		                ch_glob_match(filter.any, ch_names_text(names, named[call]));
	CH_AUTO_FREE bool *by_row = ch_filter_rows(snapshot, filter);
	CH_AUTO_FREE bool *by_type = ch_filter_rows(snapshot, (struct ch_filter){.type = filter.type});
	bool *chosen = ch_alloc(sites->rows.count, sizeof(*chosen));
	for (size_t i = 0; i < sites->rows.count; i++) {
		uint32_t row = sites->rows.items[i].row;
		bool has_call = by_call[sites->rows.items[i].call];
		chosen[i] = row ? by_row[row - 1] || (has_call && by_type[row - 1])
		                : !filter.type && (has_call || !filter.any);
	}
	return chosen;
}

// `children` holds every node by its parent and its name.
static struct ch_tree_node *call_node(struct ch_tree *tree, struct ch_map *children,
                                      struct ch_tree_node *parent, ch_name name)
{
	union ch_value *known = ch_map_at(children, ch_key_pair(parent->index, name));
	if (!known->pointer) {
		const char *label = ch_names_text(&tree->paths, name);
		struct ch_tree_node *node = known->pointer = add_node(tree, parent, label, label);
		node->kind = CH_OWNER_MEMORY;
	}
	return known->pointer;
}

struct ch_tree *ch_tree_of_calls(const struct ch_snapshot *const *snapshots, size_t count,
                                 struct ch_filter filter, struct ch_site_view view,
                                 enum ch_call_order order)
{
	struct ch_tree *tree = empty_tree(count);
	CH_AUTO_MAP children = {0};
	for (size_t column = 0; column < count; column++) {
		const struct ch_sites *sites = &snapshots[column]->sites;
		CH_AUTO_FREE ch_name *named = ch_name_calls(snapshots[column], view, &tree->paths);
		CH_AUTO_FREE bool *chosen = filter_sites(snapshots[column], filter, &tree->paths, named);
		CH_FOR_EACH (row, &sites->rows) {
			struct ch_tally tally = ch_site_tally(row, view);
			if (!chosen[row - sites->rows.items] || !(tally.count || tally.bytes))
				continue;
			ch_name stack[CH_MAX_CALL_DEPTH];
			size_t depth = 0;
			uint32_t call = ch_allocating_call(snapshots[column], row->call, view);
			do
				stack[depth++] = named[call];
			while (order != CH_NO_CALLERS && (call = sites->calls.items[call].caller));
			struct ch_tree_node *node = tree->nodes.items[0];
			for (size_t i = 0; i < depth; i++)
				node = call_node(tree, &children, node,
				                 stack[order == CH_CALLERS_FIRST ? depth - 1 - i : i]);
			ch_tally_add(&node->sums[column].self, tally);
		}
	}
	return sum_up(tree);
}

struct ch_tree_node *ch_tree_add_root(struct ch_tree *tree, const char *label)
{
	label = ch_names_text(&tree->paths, ch_names_add(&tree->paths, label));
	struct ch_tree_node *root = add_node(tree, tree->nodes.items[0], label, label);
	struct ch_tree_node **nodes = tree->nodes.items;
	for (size_t i = root->index; i > 0; i--) {
		nodes[i] = i > 1 ? nodes[i - 1] : root;
		nodes[i]->index = i;
	}
	return root;
}

const struct ch_tree_node *ch_node_root(const struct ch_tree_node *node)
{
	while (node->parent && node->parent->parent)
		node = node->parent;
	return node;
}

bool ch_node_is_leaked(const struct ch_tree_node *node)
{
	return strcmp(ch_node_root(node)->label, "(leaked)") == 0;
}

bool ch_node_is_offset(const struct ch_tree_node *node)
{
	return node->parent && ch_starts_with(node->label, "+0x");
}

bool ch_node_is_void_pointer(const struct ch_tree_node *node)
{
	return strcmp(node->declared_type, "void *") == 0;
}

void ch_tree_destroy(struct ch_tree *tree)
{
	if (!tree)
		return;
	CH_FOR_EACH (node, &tree->nodes) {
		CH_ARRAY_RELEASE(&(*node)->children);
		free(*node);
	}
	CH_ARRAY_RELEASE(&tree->nodes);
	CH_FOR_EACH (nodes, &tree->by_owner)
		free(*nodes);
	CH_ARRAY_RELEASE(&tree->by_owner);
	ch_names_release(&tree->paths);
	free(tree);
}
