// From a pointer to a part, such as a list link or a base struct, to the struct around it.
#pragma once

#include "src/engine/type/identify/evidence.h"

// What the place where a pointer was found suggests about its target.
struct ch_clues {
	const struct ch_type *neighbour; // the object that holds the pointer, if that is a link
	const char *holder;              // the name of the variable or member
	bool has_count;                  // an integer beside the pointer seems to count its elements
	uint64_t count;
	bool is_link;
	bool is_element; // the pointer is one of several that have this name
};

struct ch_enclosing {
	const struct ch_type *type; // the one type that the evidence leaves; it may be the part itself
	bool is_ambiguous;          // several fit, and nothing tells them apart
	const struct ch_type *base; // that they all start with, and that has the part in it; or NULL
};

// Weighs every known type that has `part` at the hit's offset and that fits the block.
// `bytes` is the whole block.
struct ch_enclosing ch_find_enclosing(struct ch_typer *typer, const struct ch_type *part,
                                      const struct ch_hit *hit, const uint8_t *bytes,
                                      const struct ch_clues *clues);

// The types that have `part` in them, each with its offset there. The first is `part` itself.
struct ch_fields ch_embeddings_of(struct ch_typer *typer, const struct ch_type *part);

// Some known struct starts with this one.
bool ch_type_is_prefix(struct ch_typer *typer, const struct ch_type *part);

// Decides which type each tag value stands for. True if that matters and has changed.
bool ch_majorities_settle(struct ch_typer *typer);
// For the next pass, which counts anew.
void ch_majorities_restart(struct ch_typer *typer);
