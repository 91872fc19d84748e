// A description may place a value in bytes that are being scanned already, and that value may do
// the same again. These limits keep the work of a pass in proportion to the size of the dump.
#pragma once

#include "src/engine/type/scanner.h"

// False if the bytes must be scanned as untyped words instead. Otherwise ch_in_place_end follows.
static inline bool ch_in_place_begin(struct ch_scanner *scanner, uint64_t bytes)
{
	enum {
		DEEPEST = 8
	};
	if (!scanner->most_in_place_bytes) {
		CH_FOR_EACH (segment, &scanner->index->memory->segments)
			scanner->most_in_place_bytes += DEEPEST * segment->present;
	}
	if (scanner->in_place_depth == DEEPEST ||
	    bytes > scanner->most_in_place_bytes - scanner->in_place_bytes)
		return false;
	scanner->in_place_bytes += bytes;
	scanner->in_place_depth++;
	return true;
}

static inline void ch_in_place_end(struct ch_scanner *scanner)
{
	scanner->in_place_depth--;
}
