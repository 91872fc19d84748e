// Deciding which of the unreached blocks are leaks.
#pragma once

#include "src/engine/leaks/groups.h"
#include "src/engine/model/index.h"
#include "src/engine/type/typing.h"

// Gives every unreached block its class. Unless the dump is complete, none is called leaked.
void ch_judge_unreached(struct ch_type_catalog *catalog, const struct ch_index *index,
                        const struct ch_typing *typing, struct ch_ownership *ownership,
                        bool is_complete, ch_warnings *warnings);

// What the files of this folder share.
struct ch_unreached {
	const struct ch_process *process;
	struct ch_symbols *symbols;
	const struct ch_index *index;
	const struct ch_ownership *ownership;
	struct ch_grouper *grouper; // NULL when no block is unreached
};

// A block that malloc or free has in hand looks live, though the program holds no pointer to it.
// Such blocks get no leak verdict.
void ch_excuse_calls_in_flight(const struct ch_unreached *unreached, ch_warnings *warnings);
// Nor does what the parent's other threads may have held, in a forked child.
void ch_excuse_parent_threads(const struct ch_unreached *unreached, const ch_descriptors *threads,
                              ch_warnings *warnings);
