// The tables of a snapshot file: by column, or in version 1 by record.
#pragma once

#include "formats/snapshot_codec.h"

void ch_table_put(struct ch_text *out, const struct ch_layout *layout, const void *items,
                  size_t count);

// Returns the items, which the caller frees, or NULL for none. Fields that the table lacks are
// zero, and those that the layout lacks are passed over. Sets `overrun` if it is malformed.
void *ch_table_get(struct ch_cursor *in, unsigned version, const struct ch_layout *layout,
                   size_t name_count, size_t *count);
