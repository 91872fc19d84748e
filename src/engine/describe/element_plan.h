// The plans for what a container holds.
#pragma once

#include "src/engine/describe/plan.h"

// Of its keys or its values. Where the description says so, a value is a pointer that owns.
const struct ch_plan *ch_element_plan(struct ch_type_catalog *catalog,
                                      const struct ch_container *layout, bool is_key);
