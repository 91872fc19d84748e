// Naming a block that no typed pointer leads to, by a [leaked] description or as the one struct
// that its bytes fit beyond doubt.
#pragma once

#include "src/engine/type/scanner.h"

struct ch_fitter;

// The candidates are the structs that the types scanned so far have pointers to.
struct ch_fitter *ch_fitter_create(struct ch_scanner *scanner);
void ch_fitter_destroy(struct ch_fitter *fitter);
CH_DEFINE_AUTO(ch_fitter)

struct ch_identity ch_identify_by_fit(struct ch_fitter *fitter, const struct ch_hit *hit);

// Gives the block this struct as its verdict, as an inferred one.
void ch_set_fit(struct ch_scanner *scanner, ch_block block, const struct ch_type *type);

// After a pass: gives verdicts to the blocks of no type that a `void *` leads to.
void ch_fit_opaque_targets(struct ch_scanner *scanner);
