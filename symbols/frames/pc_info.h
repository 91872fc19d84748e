// What is true of a code address in any thread: its functions, lines and variables in scope.
#pragma once

#include "symbols/dwarf/expression.h"
#include "symbols/symbols.h"

// A function that is active at the address, inlined or not.
struct ch_level {
	struct ch_frame frame; // without pc and stack
	// Its own DIE and the blocks around the address, outermost first.
	Dwarf_Die *scopes;
	size_t scope_count;

	bool has_locals;
	struct ch_local *locals; // locals.c
	size_t local_count;
};

struct ch_pc_info {
	struct ch_image *image; // or NULL
	uint64_t address;
	struct ch_level *levels; // innermost first; there is at least one
	size_t level_count;
};

// For a caller's frame, pass an address inside the call instruction.
struct ch_pc_info *ch_pc_info_at(struct ch_symbols *symbols, uint64_t address);
