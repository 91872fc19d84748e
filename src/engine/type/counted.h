// The types of blocks that start with counts of references, where no typed pointer leads to them:
// those of a leaked cycle of Rc, or of an Arc whose variable is optimised out.
#pragma once

#include "src/engine/type/scanner.h"

struct ch_counted_type {
	const struct ch_type *type;
	const struct ch_formula *condition; // NULL for what a local Box would hold
};

typedef CH_ARRAY(struct ch_counted_type) ch_counted_types;

// Every instance of the generic types whose sections have `leaked`, smallest first.
ch_counted_types ch_counted_types_find(struct ch_type_catalog *catalog);

// The one of them that the block is valid as, and that owns or shares more blocks than any
// other then.
struct ch_identity ch_identify_counted(struct ch_scanner *scanner, const ch_counted_types *types,
                                       const struct ch_hit *hit);

// Gives a verdict to each such block that the pass has reached, and to each that a root leads to
// and that the Box of an optimised-out local would fit.
void ch_fit_counted(struct ch_scanner *scanner);
