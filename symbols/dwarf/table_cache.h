// Tables that follow from a module's DWARF alone are kept in the cache, so that of all the dumps of
// one build, only the first has them made.
#pragma once

#include "symbols/dwarf/outline.h"
#include "symbols/files/cache.h"

// The units must be listed. NULL if the module's tables are not cached.
struct ch_cache_entry *ch_table_entry(struct ch_image *image, const char *name);

// Gives their nodes to all units that have none yet. False, with no change, on a miss.
bool ch_outlines_find(struct ch_image *image, struct ch_cache_entry *entry);
void ch_outlines_store(const struct ch_image *image, struct ch_cache_entry *entry);
