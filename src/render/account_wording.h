// The names and sentences of used memory and regions that text and JSON share.
#pragma once

#include "base/model/snapshot.h"

extern const char *const ch_region_kind_keys[CH_REGION_KIND_COUNT];
// NULL for one that is not known.
extern const char *const ch_confidence_keys[CH_CONFIDENCE_COUNT];

// Says in one line what takes the used memory, which must be known. The caller frees it.
char *ch_used_summary(const struct ch_snapshot *snapshot);
