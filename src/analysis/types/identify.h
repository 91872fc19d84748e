// Decides what a block is, from a pointer to it and from its own bytes.
#pragma once

#include "src/analysis/types/embedding.h"

// What a pointer's declaration promises.
enum ch_claim {
	CH_POINTS_TO,
	CH_OWNS_ONE,
	CH_OWNS_MANY,
};

// By the block's vtable pointer alone. The evidence is NONE when it has none.
struct ch_identity ch_identify_alone(struct ch_typer *typer, const struct ch_hit *hit);

// The block that a pointer to `target` leads to. An owning pointer is taken at its word where a
// plain one would have to be weighed against the types that start with `target`.
struct ch_identity ch_identify(struct ch_typer *typer, const struct ch_type *target,
                               const struct ch_hit *hit, enum ch_claim claim,
                               const struct ch_clues *clues);

// The identity has a `target` at the offset, so a pointer to one agrees with it.
bool ch_identity_holds(struct ch_typer *typer, const struct ch_identity *identity, uint64_t offset,
                       const struct ch_type *target);

// A block that objects of a flexible type are carved from. It starts just as a single one would.
struct ch_identity ch_identity_of_pool(struct ch_typer *typer, const struct ch_type *type);

// What to believe when two pointers lead to two identities of one block: the one that includes
// the other, or the one with the better evidence, or neither.
struct ch_identity ch_identity_reconcile(struct ch_typer *typer, const struct ch_hit *hit,
                                         struct ch_identity first, struct ch_identity second);
