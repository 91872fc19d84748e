// Scanning memory that DWARF does not describe.
#pragma once

#include "src/analysis/trace/tracer.h"

// Follows untyped words, and the libstdc++ containers that can be told among them by shape.
void ch_scan_shapes(struct ch_tracer *tracer, struct ch_node *node, uint64_t start, uint64_t end);

// How many words from the address on belong with the pointer there: more than one for a container.
unsigned ch_shape_length(struct ch_tracer *tracer, uint64_t address);

// The same as ch_scan_shapes for a block that was just claimed. If its class has a name, what it
// holds is filed under "Class+0xoffset".
void ch_scan_unknown_block(struct ch_tracer *tracer, const struct ch_hit *hit,
                           const struct ch_class *class);

// For a member whose type DWARF only declares, or that is room for a value of some other type.
ch_slot_scanner ch_scan_undescribed;
