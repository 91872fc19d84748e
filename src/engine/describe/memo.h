// A runtime's objects have a pointer to their class, and most of what a description asks of one is
// read from there. The part of a formula that depends on one word of the value alone therefore
// keeps its answers by that word.
#pragma once

#include "base/arena.h"
#include "src/engine/describe/expression.h"

enum {
	CH_MEMO_BITS = 8,   // of the number of a slot
	CH_ANSWER_BITS = 16 // a slot has the word above these, and 1 + the answer in them
};

// The same formula, with a CH_OP_MEMO above each such part that reads memory.
const struct ch_formula *ch_add_memos(struct ch_arena *arena, const struct ch_formula *formula);
