// Telling containers by their shapes, in memory that DWARF does not describe. A [stripped] section
// gives a shape, which is accepted only when its words agree with each other and with the heap.
#pragma once

#include "src/engine/describe/catalog.h"
#include "src/engine/model/index.h"

// A [stripped] section, bound to the process. Sizes and offsets are in bytes.
struct ch_stripped_shape {
	const struct ch_section *section;
	ch_name name;
	uint64_t size;                 // of the container, from its pointer on
	uint64_t skip;                 // how much of that needs no following of its own
	uint64_t at;                   // where the payload of a node starts
	uint64_t links[CH_MOST_LINKS]; // to more nodes
	unsigned link_count;
	const struct ch_formula *valid, *block[2], *text, *ring; // each may be NULL
	bool was_used;
};

struct ch_recognizer {
	struct ch_type_catalog *catalog;
	const struct ch_index *index;
	struct ch_stripped_shape *shapes; // in the catalog's arena
	size_t count;
	uint64_t ring_steps; // taken so far
};

struct ch_recognizer ch_recognizer_for(struct ch_type_catalog *catalog,
                                       const struct ch_index *index);

// The shape of the container whose pointer the view starts with, or NULL. The view has `size`
// bytes.
const struct ch_stripped_shape *ch_recognize(struct ch_recognizer *recognizer, struct ch_view view,
                                             uint64_t size);

// How many bytes from the address on belong with the pointer there: more than a word for a
// container.
uint64_t ch_stripped_size(struct ch_recognizer *recognizer, uint64_t address);
