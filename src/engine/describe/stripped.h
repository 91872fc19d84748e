// Telling libstdc++'s containers by their shapes, in memory that DWARF does not describe. A shape
// is accepted only when several of its words agree with each other and with the size of a block.
#pragma once

#include "src/engine/describe/catalog.h"
#include "src/engine/model/index.h"

enum ch_stripped_part {
	CH_STRIPPED_STRING,
	CH_STRIPPED_VECTOR,
	CH_STRIPPED_TREE_NODE,
	CH_STRIPPED_LIST_NODE,
	CH_STRIPPED_BUCKETS,
	CH_STRIPPED_HASH_NODE,
	CH_STRIPPED_PARTS
};

// Sizes are in words.
extern const struct ch_stripped_shape {
	const char *name;
	unsigned length;            // of the container, from its first pointer on
	unsigned pointers;          // how many of those need no following of their own
	unsigned first_link, links; // the words of a node that lead to more nodes
	unsigned header;            // the words before the payload
} ch_stripped_shapes[CH_STRIPPED_PARTS];

struct ch_recognizer {
	const struct ch_type_catalog *catalog;
	const struct ch_index *index;
	uint64_t list_steps; // taken so far to tell lists
};

// What the word at the start of the view leads to, if a container starts there. The view has
// `size` bytes.
bool ch_recognize(struct ch_recognizer *recognizer, struct ch_view view, uint64_t size,
                  enum ch_stripped_part *part);

// How many words from the address on belong with the pointer there: more than one for a container.
unsigned ch_stripped_length(struct ch_recognizer *recognizer, uint64_t address);
