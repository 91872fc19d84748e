#include "src/query/citation.h"

#include "src/query/user_source.h"

#include <string.h>

static uint64_t key_of(const struct ch_tree_node *node)
{
	return ch_hash_bytes(node->label, strlen(node->label));
}

void ch_count_member_places(const struct ch_tree *tree, struct ch_map *places)
{
	CH_FOR_EACH (node, &tree->nodes) {
		if ((*node)->kind == CH_OWNER_MEMBER && *(*node)->file)
			ch_map_at(places, key_of(*node))->number++;
	}
}

static const struct ch_tree_node *most_grown_child(const struct ch_tree *tree,
                                                   const struct ch_tree_node *node)
{
	CH_FOR_EACH (child, &node->children) {
		if (ch_node_delta(tree, *child).bytes > ch_node_delta(tree, node).bytes / 2)
			return *child;
	}
	return NULL;
}

static bool goes_on_in(const struct ch_tree_node *node, const char *file)
{
	return node && (!*node->file || strcmp(node->file, file) == 0);
}

// A generic container of C is a run of members, all from one file, that several owners go through
// and that leads to a `void *`. Returns what holds the one that the node is in, or NULL.
static const struct ch_tree_node *holder_of_container(const struct ch_tree *tree,
                                                      const struct ch_map *places,
                                                      const struct ch_tree_node *node)
{
	bool holds_anything = false;
	for (const struct ch_tree_node *below = node; goes_on_in(below, node->file);
	     below = most_grown_child(tree, below))
		holds_anything |= ch_node_is_void_pointer(below);
	const struct ch_tree_node *entry = node;
	while (entry->parent->parent && goes_on_in(entry->parent, node->file))
		entry = entry->parent;
	bool is_generic = holds_anything && entry->kind == CH_OWNER_MEMBER && entry->label[0] != '.' &&
	                  ch_map_get(places, key_of(entry)).number > 1;
	return is_generic ? entry->parent : NULL;
}

struct ch_source_line ch_cite(const struct ch_tree *tree, const struct ch_map *places,
                              const struct ch_tree_node *node)
{
	struct ch_source_line cited = {"", 0};
	while (node->parent) {
		const struct ch_tree_node *next = node->parent;
		if (*node->file) {
			cited = (struct ch_source_line){node->file, node->line};
			if (!ch_is_library_source(node->file))
				next = holder_of_container(tree, places, node);
		}
		if (!next)
			break;
		node = next;
	}
	return cited;
}
