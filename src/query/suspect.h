// Something that explains growth: an owner of blocks, mappings that are alike, or free memory.
#pragma once

#include "src/query/footprint.h"
#include "src/query/tree.h"
#include "src/query/trend.h"

enum ch_suspect_kind {
	CH_SUSPECT_HEAP,
	CH_SUSPECT_ANONYMOUS,
	CH_SUSPECT_SHARED,
	CH_SUSPECT_FILES,
	CH_SUSPECT_STACKS,
	CH_SUSPECT_FREE,
	CH_SUSPECT_POOL, // outside malloc, and not in shared memory
	CH_SUSPECT_KIND_COUNT,
};

// Why a suspect is only a guess.
enum ch_reason {
	CH_REASON_NONE,
	// It may be the wrong owner.
	CH_REASON_STALE_WORD,
	CH_REASON_STACK_WORD,
	CH_REASON_UNNAMED_MEMORY,
	CH_REASON_UNTYPED_GLOBAL,
	CH_REASON_TIE,
	CH_REASON_WEAK_PATH, // the snapshot does not say whether by a stale word or a tie
	CH_REASON_SHARED_SLABS,
	CH_REASON_NO_VERDICT,
	CH_REASON_DIFFERENT_NAMES,
	// It may stop short of the cause.
	CH_REASON_VOID_POINTER,
	CH_REASON_UNTYPED_BLOCKS,
	CH_REASON_UNNAMED_LEAK,
	CH_REASON_UNNAMED_MAPPING,
	CH_REASON_POOL,
	CH_REASON_UNSEEN_POOL,
	// It may be no lasting growth.
	CH_REASON_CHURN,
	CH_REASON_REUSE,
	CH_REASON_SMALL,
	CH_REASON_UNUSED,
	CH_REASON_MIXED_BASIS,
	CH_REASON_COUNT,
};

struct ch_named_delta {
	const char *name;
	struct ch_delta delta;
};

// The most bytes first.
typedef CH_ARRAY(struct ch_named_delta) ch_named_deltas;

// A line of source. The file is empty when it is not known.
struct ch_source_line {
	const char *file;
	uint32_t line;
};

// Its texts are empty when they are not known.
struct ch_suspect {
	enum ch_suspect_kind kind;
	const char *name;
	const struct ch_tree_node *node; // NULL unless it is an owner of blocks or objects
	// With everything beneath it, objects too. Without a node: mappings or free blocks, and the
	// larger of the changes in `extent`.
	struct ch_delta delta;
	int64_t objects;               // of the count
	struct ch_extent_delta extent; // without a node
	uint64_t weight;               // its part of the whole growth
	enum ch_trend trend;
	enum ch_confidence confidence;
	enum ch_reason reason;
	const char *declared_type;
	struct ch_source_line declaration;
	struct ch_source_line source; // the last on its path that is in the user's own code
	const char *library;          // with no DWARF, that the growth lies in
	const char *pool;             // whose objects are most of the growth
	const char *site;             // the recorded one that allocated most of the growth
	ch_named_deltas grew;         // types or classes, kinds of mappings, or arenas
	ch_named_deltas pinners;      // of free memory: owners, with their blocks and the bytes pinned
};

// None lies beneath another.
typedef CH_ARRAY(struct ch_suspect) ch_suspects;

struct ch_suspect ch_suspect_named(enum ch_suspect_kind kind, const char *name);
// A suspect keeps the first reason that it is given.
void ch_suspect_doubt(struct ch_suspect *suspect, enum ch_reason reason);
void ch_suspect_release(struct ch_suspect *suspect);

// Whether a further dump would settle the doubt.
static inline bool ch_reason_is_noise(enum ch_reason reason)
{
	return reason >= CH_REASON_CHURN && reason <= CH_REASON_UNUSED;
}

// Puts the likeliest first, and drops those that are not worth naming beside them.
void ch_suspects_rank(ch_suspects *suspects);
void ch_suspects_release(ch_suspects *suspects);

// Joins those of one name, drops what did not grow, sorts, and keeps no more than `most`.
void ch_named_deltas_conclude(ch_named_deltas *list, size_t most);
