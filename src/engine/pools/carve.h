// Finds the objects of pools that keep no list of them, from the pointers that a survey noted.
//
// A typed pointer gives an object its exact size. What any other pointer leads to reaches up to the
// next object, if that is near or often as far. The rest stays with the slab, so a stale word takes
// little.
#pragma once

#include "src/engine/model/pool_evidence.h"

void ch_add_suspects(struct ch_pieces *pieces, const struct ch_pool_evidence *evidence);

// Lists the objects by address, and drops the inferred slabs in which too few were seen.
void ch_carve_objects(struct ch_pieces *pieces, const struct ch_memory *memory,
                      struct ch_pool_evidence *evidence, const struct ch_map *free_slots,
                      struct ch_blocks *objects);
