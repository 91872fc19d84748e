// Where a block lies in its container: its key or its index. Keys are memory contents.
#pragma once

#include "src/engine/analysis.h"

// A block, and the pointer by which it is owned.
struct ch_hop {
	ch_block block;       // CH_NO_BLOCK past the end of a path
	uint64_t pointer;     // its address, if it lies in a block
	const char *variable; // otherwise the name of the root that it lies in, or NULL
};

// A block, its holder and the holder of that: an element, a deque's buffer, and its map.
enum {
	CH_HOPS = 3
};

// Zero-initialised, it is not known. The caller releases the key.
struct ch_element_place {
	struct ch_text key; // safe to print
	const char *member; // of the program's own struct, that has the key; NULL for a map's key
	bool has_index;
	uint64_t index;
};

// The analysis must be of a dump, have blocks, and outlive the result.
struct ch_keys *ch_keys_create(struct ch_analysis *analysis);
void ch_keys_destroy(struct ch_keys *keys);
CH_DEFINE_AUTO(ch_keys)

// Of a map's node, or of a struct with a member that names it. False if it has no key.
bool ch_keys_read_own(struct ch_keys *keys, struct ch_hop hop, struct ch_element_place *place);

// Of the element of an array or a buffer that points to the first block.
void ch_keys_read_slot(struct ch_keys *keys, const struct ch_hop hops[CH_HOPS],
                       struct ch_element_place *place);
