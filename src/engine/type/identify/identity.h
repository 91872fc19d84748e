// Making identities, and weighing one against another.
#pragma once

#include "src/engine/type/identify/evidence.h"

#define CH_UNKNOWN ((struct ch_identity){0})

struct ch_identity ch_identity_object(struct ch_typer *typer, const struct ch_type *type,
                                      uint64_t start, enum ch_evidence evidence);

struct ch_identity ch_identity_array(struct ch_typer *typer, const struct ch_type *type,
                                     uint64_t start, uint64_t count, enum ch_evidence evidence);

// The identity has a `target` at the offset, so a pointer to one agrees with it.
bool ch_identity_holds(struct ch_typer *typer, const struct ch_identity *identity, uint64_t offset,
                       const struct ch_type *target);

// A block that objects of a flexible type are carved from. It starts just as a single one would.
struct ch_identity ch_identity_of_pool(struct ch_typer *typer, const struct ch_type *type);

// What to believe when two pointers lead to two identities of one block: the one that includes
// the other, or the one with the better evidence, or neither.
struct ch_identity ch_identity_reconcile(struct ch_typer *typer, const struct ch_hit *hit,
                                         struct ch_identity first, struct ch_identity second);
