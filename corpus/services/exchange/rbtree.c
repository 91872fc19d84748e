#include "intrusive.h"
#include <stdbool.h>

#define BLACK ((uintptr_t)1)

static struct rb_node *parent_of(const struct rb_node *node)
{
	return (struct rb_node *)(node->parent_color & ~BLACK); // NOLINT(performance-no-int-to-ptr)
}

static bool is_red(const struct rb_node *node)
{
	return node && !(node->parent_color & BLACK);
}

static void set_parent(struct rb_node *node, struct rb_node *parent)
{
	if (node)
		node->parent_color = (uintptr_t)parent | (node->parent_color & BLACK);
}

// Rotates `node` into the place of `parent`.
static void lift(struct rb_root *root, struct rb_node *node, struct rb_node *parent)
{
	struct rb_node *above = parent_of(parent);
	bool is_left = parent->left == node;
	struct rb_node **inner = is_left ? &node->right : &node->left;
	*(is_left ? &parent->left : &parent->right) = *inner;
	set_parent(*inner, parent);
	*inner = parent;
	set_parent(parent, node);
	set_parent(node, above);
	*(!above ? &root->top : above->left == parent ? &above->left : &above->right) = node;
}

void rb_insert(struct rb_root *root, struct rb_node *parent, struct rb_node **slot,
               struct rb_node *node)
{
	*node = (struct rb_node){.parent_color = (uintptr_t)parent};
	*slot = node;
	while (is_red(parent = parent_of(node))) {
		struct rb_node *above = parent_of(parent);
		struct rb_node *uncle = above->left == parent ? above->right : above->left;
		above->parent_color &= ~BLACK;
		if (is_red(uncle)) {
			parent->parent_color |= BLACK;
			uncle->parent_color |= BLACK;
			node = above;
			continue;
		}
		if ((parent->left == node) != (above->left == parent)) {
			lift(root, node, parent);
			parent = node;
		}
		parent->parent_color |= BLACK;
		lift(root, parent, above);
		break;
	}
	root->top->parent_color |= BLACK;
}
