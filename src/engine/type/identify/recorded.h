// Objects that record what they are, as an [object] section describes. The answer depends on the
// block's bytes alone, so every pointer to a block gets the same.
#pragma once

#include "src/engine/type/identify/evidence.h"

// An [object] section, bound to the process.
struct ch_object_kind {
	const struct ch_section *section;
	ch_name label;
	uint64_t search; // the largest header
	const struct ch_formula *headers[CH_MOST_LINKS];
	unsigned header_count;
	const struct ch_formula *valid, *size, *name, *owner, *leaf; // all but the first may be NULL
	struct ch_object_type *types;
	size_t type_count;
	bool was_used;
};

struct ch_recorded {
	struct ch_identity identity;
	const struct ch_object_kind *kind; // NULL if the block is no such object
	struct ch_view view;               // of the object
};

// Binds the sections that apply to the process.
void ch_object_kinds_bind(struct ch_typer *typer);

// With `is_quick`, a long header is looked for only where the hit leads.
struct ch_recorded ch_identify_recorded(struct ch_typer *typer, const struct ch_hit *hit,
                                        bool is_quick);
