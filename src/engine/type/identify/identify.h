// Decides what a block is, from a typed pointer to it.
#pragma once

#include "src/engine/type/identify/embedding.h"
#include "src/engine/type/identify/identity.h"
#include "src/engine/type/identify/self.h"

// The block that a pointer to `target` leads to. An owning pointer is taken at its word where a
// plain one would have to be weighed against the types that start with `target`.
struct ch_identity ch_identify(struct ch_typer *typer, const struct ch_type *target,
                               const struct ch_hit *hit, enum ch_claim claim,
                               const struct ch_clues *clues);
