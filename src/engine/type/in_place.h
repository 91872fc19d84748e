// A description may place a value in bytes that are being scanned already, and that value may do
// the same again. Damaged containers may share one pool's bytes in the same way. These limits keep
// the work of a pass in proportion to the size of the dump.
#pragma once

#include "src/engine/type/scanner.h"

enum {
	CH_DEEPEST_IN_PLACE = 8
};

// False if the pass has scanned too many bytes again already.
static inline bool ch_may_scan_again(struct ch_scanner *scanner, uint64_t bytes)
{
	if (!scanner->most_in_place_bytes) {
		ch_will_change_shared();
		CH_FOR_EACH (segment, &scanner->index->memory->segments)
			scanner->most_in_place_bytes += CH_DEEPEST_IN_PLACE * segment->present;
	}
	if (scanner->in_place_bytes > scanner->most_in_place_bytes ||
	    bytes > scanner->most_in_place_bytes - scanner->in_place_bytes)
		return false;
	scanner->in_place_bytes += bytes;
	return true;
}

// False if the bytes must be scanned as untyped words instead. Otherwise ch_in_place_end follows.
static inline bool ch_in_place_begin(struct ch_scanner *scanner, uint64_t bytes)
{
	if (scanner->in_place_depth == CH_DEEPEST_IN_PLACE || !ch_may_scan_again(scanner, bytes))
		return false;
	scanner->in_place_depth++;
	return true;
}

static inline void ch_in_place_end(struct ch_scanner *scanner)
{
	scanner->in_place_depth--;
}
