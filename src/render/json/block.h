// Single blocks and the pointers between them, as JSON. The snapshot must have edges.
#pragma once

#include "src/query/paths.h"
#include "src/render/display.h"

#include <jansson.h>

// As a row of `list`; null for CH_NO_BLOCK.
json_t *ch_json_block(const struct ch_snapshot *snapshot, ch_block block);
// The same for a slab, which may be NULL.
json_t *ch_json_slab(const struct ch_snapshot *snapshot, const struct ch_snapshot_slab *slab);

// An edge with the block that it leads to.
json_t *ch_json_reference(const struct ch_snapshot *snapshot, uint32_t edge);

// An edge with the block that it comes from.
json_t *ch_json_referrer(const struct ch_snapshot *snapshot, uint32_t edge);

json_t *ch_json_referrers(const struct ch_display *display, const struct ch_snapshot *snapshot,
                          const ch_edge_list *referrers);
json_t *ch_json_steps(const struct ch_snapshot *snapshot, const ch_path *path);

// The frames that allocated the block, innermost first; null if that is not known.
json_t *ch_json_stack(const struct ch_snapshot *snapshot, ch_block block);
