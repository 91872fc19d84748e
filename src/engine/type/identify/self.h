// What a block's own bytes say that it is.
#pragma once

#include "src/engine/type/identify/evidence.h"

// By a vtable pointer, a tag, or text that fills it. The evidence is NONE when there is no sign.
struct ch_identity ch_identify_alone(struct ch_typer *typer, const struct ch_hit *hit);

// `bytes` is the whole block.
struct ch_identity ch_identify_by_vtable(struct ch_typer *typer, const struct ch_hit *hit,
                                         const uint8_t *bytes);

bool ch_is_filled_by_text(struct ch_typer *typer, const struct ch_hit *hit, const uint8_t *bytes,
                          uint64_t shortest);
