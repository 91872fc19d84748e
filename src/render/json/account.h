// The account of a process's memory.
#pragma once

#include "base/model/snapshot.h"

#include <jansson.h>

// Null when the snapshot has none.
json_t *ch_json_account(const struct ch_snapshot *snapshot);
// `basis`, and the used bytes in `total` and of `free` blocks; or null.
json_t *ch_json_used(const struct ch_snapshot *snapshot);
json_t *ch_json_region(const struct ch_snapshot *snapshot, const struct ch_region *region);
