// The decoders of the C++ library's containers and smart pointers.
#pragma once

#include "base/warnings.h"
#include "src/analysis/trace/plan.h"

bool ch_type_is_container(const struct ch_type *type);
// Its allocator, comparator or hash function has data, which no decoder looks at.
bool ch_container_has_state(const struct ch_type *type);

// Completes a slot whose type has a decoder. False if the type has none.
bool ch_container_compile(struct ch_tracer *tracer, struct ch_slot *slot);

// Names the containers that were seen to point into the heap, but could not be decoded.
void ch_containers_report(struct ch_tracer *tracer, ch_warnings *warnings);
