// Evaluating DWARF location expressions.
#pragma once

#include "symbols/dwarf/die.h"
#include "symbols/files/image.h"

struct ch_registers {
	uint64_t values[CH_MAX_REGISTERS];
	uint64_t known; // a bit for each
};

struct ch_expression {
	Dwarf_Attribute attribute; // that it came from; zero for call frame information
	Dwarf_Op *ops;
	size_t count;
};

// What an expression may refer to. An address of 0 is not known.
struct ch_machine {
	struct ch_image *image;
	const struct ch_registers *registers; // NULL outside a frame
	uint64_t cfa, frame_base;
};

struct ch_place {
	enum {
		CH_PLACE_NONE, // optimised out, or beyond what the dump can tell
		CH_PLACE_MEMORY,
		CH_PLACE_THREAD_LOCAL, // `value` is the offset in the module's block
		CH_PLACE_VALUE,
	} kind;
	uint64_t value;
	uint64_t size; // of a piece; 0 when the place is the whole variable
};

// Evaluates the expression up to the end of its next piece, and takes that part off it.
// False when nothing is left.
bool ch_expression_next(const struct ch_machine *machine, struct ch_expression *rest,
                        struct ch_place *ret);
// The address or value of an expression that is not in pieces, or 0.
uint64_t ch_expression_value(const struct ch_machine *machine, struct ch_expression expression);
