// Decides what a block is, from a typed pointer to it.
#pragma once

#include "src/analysis/types/embedding.h"
#include "src/analysis/types/identity.h"
#include "src/analysis/types/self.h"

// What a pointer's declaration promises.
enum ch_claim {
	CH_POINTS_TO,
	CH_OWNS_ONE,
	CH_OWNS_MANY,
};

// The block that a pointer to `target` leads to. An owning pointer is taken at its word where a
// plain one would have to be weighed against the types that start with `target`.
struct ch_identity ch_identify(struct ch_typer *typer, const struct ch_type *target,
                               const struct ch_hit *hit, enum ch_claim claim,
                               const struct ch_clues *clues);
