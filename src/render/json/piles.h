#pragma once

#include "src/query/piles.h"

#include <jansson.h>

// An array, which may be empty.
json_t *ch_json_piles(const struct ch_snapshot *snapshot);
