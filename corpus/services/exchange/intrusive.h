// Lists and red-black trees whose links are embedded in their elements.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define container_of(link, type, member) ((type *)((char *)(link)-offsetof(type, member)))

struct list_head {
	struct list_head *next, *prev;
};

static inline void list_init(struct list_head *head)
{
	head->next = head->prev = head;
}

static inline void list_append(struct list_head *head, struct list_head *link)
{
	*link = (struct list_head){head, head->prev};
	head->prev->next = link;
	head->prev = link;
}

static inline void list_remove(struct list_head *link)
{
	link->prev->next = link->next;
	link->next->prev = link->prev;
}

struct rb_node {
	uintptr_t parent_color; // the low bit is set in a black node
	struct rb_node *left, *right;
};

struct rb_root {
	struct rb_node *top;
};

// Hangs `node` in `slot`, an empty child of `parent`, and rebalances.
void rb_insert(struct rb_root *root, struct rb_node *parent, struct rb_node **slot,
               struct rb_node *node);
