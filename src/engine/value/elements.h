// The elements of any described container, found by its shape alone.
#pragma once

#include "src/engine/value/reader.h"

struct ch_item {
	struct ch_lvalue key, value; // only a map has keys
};

struct ch_elements {
	uint64_t length;
	bool is_whole; // false if the walk met damage or its bound, so there may be more
	CH_ARRAY(struct ch_item) items;
};

// Counts the elements, and keeps up to `most` from number `first` on: a sequence's and a search
// tree's in their order, and others as they are stored. False unless the value is a container with
// elements of a known type, and its members make sense. The caller releases the items.
bool ch_elements_read(struct ch_reader *reader, struct ch_lvalue container, uint64_t first,
                      size_t most, struct ch_elements *ret);

// The bytes in use of a buffer that is described only as holding no pointers. False for any other.
bool ch_elements_read_bytes(struct ch_reader *reader, struct ch_lvalue container,
                            struct ch_range *ret);
