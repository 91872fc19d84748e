// Matching the user's hints to places.
#pragma once

#include "src/engine/type/scanner.h"

// What the blocks that a hint's pointers lead to are like.
enum {
	CH_HINT_UNTYPED = 1,
	CH_HINT_FITS = 2,
	CH_HINT_OTHER_VTABLE = 4,
};

struct ch_hint_outcome {
	char *place; // in the spelling of paths here
	unsigned steps;
	bool applies;                   // somewhere it is the best match
	bool overrides;                 // and there another matches too
	unsigned blocks;                // where it applies
	const struct ch_hint *winner;   // another that applies where this one matches
	const struct ch_type *declared; // the target of a typed pointer that it names
};

static inline void ch_note_hinted_block(struct ch_hint_outcome *hint, unsigned what)
{
	if (hint->blocks & what)
		return;
	ch_will_change_shared();
	hint->blocks |= what;
}

// Leaves `scanner->hints` NULL if there are none.
void ch_hints_prepare(struct ch_scanner *scanner);

// The paths that hints are matched against: of a variable, after one more step, and the part that
// is still needed in the next block.
ch_name ch_hint_path_start(struct ch_scanner *scanner, ch_name variable);
ch_name ch_hint_path_extend(struct ch_scanner *scanner, ch_name path,
                            const struct ch_path_step *step, bool is_in_place);
ch_name ch_hint_path_carried(const struct ch_scanner *scanner, ch_name path);

// Gives an untyped pointer the target of the longest hint that matches, and of those the last.
void ch_hints_apply(struct ch_scanner *scanner, struct ch_slot_place *place);

// Warns of each hint that gave no block a type, with the reason.
void ch_hints_report(struct ch_scanner *scanner, ch_warnings *warnings);
