// The struct that alone fits some blocks that are alike. Several blocks need less evidence each
// than fit.h asks of one.
#pragma once

#include "src/engine/type/scanner.h"

enum {
	CH_CLASS_SAMPLES = 16
};

struct ch_samples {
	ch_block blocks[CH_CLASS_SAMPLES]; // of one size
	unsigned count;
};

// Of the structs in all DWARF that is loaded; or NULL.
const struct ch_type *ch_fit_samples(struct ch_scanner *scanner, const struct ch_samples *samples);
// The same for blocks that one member points to. That they are of one kind is then likely, so each
// needs less evidence.
const struct ch_type *ch_fit_all_samples(struct ch_scanner *scanner,
                                         const struct ch_samples *samples);
// Whether nothing in the blocks speaks against the struct.
bool ch_samples_allow(struct ch_scanner *scanner, const struct ch_samples *samples,
                      const struct ch_type *type);
