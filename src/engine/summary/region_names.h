// What a mapping outside the allocators is called. A name depends on that mapping alone, never on
// its size or on the others, so that it falls in the same row in every dump.
#pragma once

#include "base/model/process.h"
#include "base/model/snapshot.h"

struct ch_region_name {
	enum ch_region_kind kind;
	enum ch_confidence confidence; // of a row that has this name and no owner
	bool is_of_module;             // its name says whose it is, whatever points to it
	struct ch_text label;          // not yet safe to print
};

// For the part of a mapping that starts at `address`, and is no stack. It replaces the label.
void ch_name_region(const struct ch_process *process, const struct ch_segment *segment,
                    uint64_t address, struct ch_region_name *name);
