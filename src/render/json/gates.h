// The verdicts of gates, as JSON.
#pragma once

#include "src/query/gates.h"

#include <jansson.h>

json_t *ch_json_gates(const struct ch_gates *gates);

// Gives a result the key `gates`, if any was asked for, and returns it.
json_t *ch_json_with_gates(json_t *result, const struct ch_gates *gates);
