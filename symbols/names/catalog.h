// The named types and typedefs of a module.
#pragma once

#include "symbols/names/naming.h"

struct ch_entry {
	Dwarf_Die die;
	bool is_declaration;
	struct ch_entry *next;
	uint64_t layout; // kept here by identity.c
};

// A list of nodes, in an arena.
struct ch_node_list {
	struct ch_unit *unit;
	const struct ch_node *node;
	struct ch_node_list *next;
};

// Puts a node at the front of the list that the map has for the key.
void ch_node_list_add(struct ch_map *lists, uint64_t key, struct ch_unit *unit,
                      const struct ch_node *node);
// Equal for nodes of different units that are copies of one declaration.
uint64_t ch_node_likeness(const struct ch_unit *unit, const struct ch_node *node);

// The DIEs that are spelled so, with plain copies left out. Several may still be one type.
struct ch_entry *ch_catalog_find(struct ch_image *image, const struct ch_spelling *name);
