// Where the memory of one process piles up: the suspects of a dump that has none to compare with.
// They come from the totals, so every snapshot has them, and they hold no contents.
#pragma once

#include "src/query/suspect.h"

// Its texts are empty when they are not known.
struct ch_pile {
	enum ch_suspect_kind kind; // the heap, or anonymous or shared mappings
	const char *name;          // an owner's path, or what the mappings are
	struct ch_tally tally;     // of blocks and objects; or of mappings and their used bytes
	const char *declared_type;
	struct ch_source_line source; // as for a suspect
	enum ch_confidence confidence;
	const char *type; // of the blocks that have the most of its bytes
	struct ch_tally of_type;
};

struct ch_piles {
	CH_ARRAY(struct ch_pile) list; // the largest first; none lies beneath another
	uint64_t whole;                // what their shares are taken of
	struct ch_arena arena;
};

// The snapshot must outlive the result.
struct ch_piles *ch_piles_create(const struct ch_snapshot *snapshot);
void ch_piles_destroy(struct ch_piles *piles);
CH_DEFINE_AUTO(ch_piles)
