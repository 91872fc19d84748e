// Lists of nodes from all the units of a module.
#pragma once

#include "symbols/dwarf/outline.h"

typedef CH_ARRAY(struct ch_node_id) ch_node_ids;

// Outlines the module, and takes the list from the cache or else from `make`, whose result must
// depend on nothing but the module's DWARF. The name is the list's own. The module owns the result.
struct ch_node_table ch_node_table_load(struct ch_image *image, const char *name,
                                        ch_node_ids (*make)(struct ch_image *image));

static inline const struct ch_node *ch_node_by_id(const struct ch_image *image,
                                                  struct ch_node_id id)
{
	return &image->units.items[id.unit]->nodes.items[id.node];
}
