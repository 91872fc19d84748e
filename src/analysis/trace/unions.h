// Choosing the member of a union that is in use.
#pragma once

#include "src/analysis/trace/plan.h"

// Completes a slot whose type is a union. It lies at `offset` in `outer`, where its tag is looked
// for; `holder` names the members of a union that has no name. Both may be NULL.
void ch_union_compile(struct ch_tracer *tracer, const struct ch_type *holder,
                      const struct ch_type *outer, uint64_t offset, struct ch_slot *slot);
