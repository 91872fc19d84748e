// The `subtype` lines of a description: which struct a value of a base struct is the start of.
#pragma once

#include "src/engine/type/identify/evidence.h"

// The struct that the base at this address is part of, or the base itself.
const struct ch_type *ch_subtype_at(struct ch_typer *typer, const struct ch_type *base,
                                    uint64_t address);
