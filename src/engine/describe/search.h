// Finding a library's variable by its value, where no symbol names it.
#pragma once

#include "src/engine/describe/catalog.h"

// The first aligned address in the variables of the matching modules at which the condition holds,
// or 0. The answer is kept under the key.
uint64_t ch_search_variables(struct ch_type_catalog *catalog, const char *modules,
                             const struct ch_formula *condition, uint64_t key);
