// The result of `largest`: the single objects that retain the most, as a tree.
#pragma once

#include "src/engine/analysis.h"
#include "src/query/object_tree.h"

enum {
	CH_MOST_PASSED = 8
};

struct ch_large_object {
	ch_block block; // CH_NO_BLOCK for the whole heap
	struct ch_tally retained;
	// Where it lies in its container. A key is the dump's contents, and is safe to print.
	const char *key;        // or NULL
	const char *key_member; // of the user's own struct, that the key was read from; or NULL
	bool has_index;
	uint64_t index;
	// Each of these retains nearly all that the one before it does, so it has no row of its own.
	ch_block passed[CH_MOST_PASSED];
	size_t passed_count;
	bool has_children;                         // whether or not they are listed
	CH_ARRAY(struct ch_large_object) children; // the largest first
	struct ch_tally rest; // what the children that are not listed retain, if some are listed
};

struct ch_largest_query {
	bool has_address; // anywhere in the block to start from
	uint64_t address;
	size_t most_rows;  // beneath each object; 0 for the usual number
	bool is_one_level; // otherwise the children that retain much have theirs too
};

struct ch_largest {
	const struct ch_snapshot *snapshot;
	bool has_keys; // false for a snapshot, which has no contents
	struct ch_large_object top;
	struct ch_arena arena;
};

// The analysis is that of the tree's snapshot, and may hold nothing else. It must outlive the
// result.
struct ch_error *ch_largest_create(struct ch_analysis *analysis, const struct ch_object_tree *tree,
                                   struct ch_largest_query query, struct ch_largest **ret);
void ch_largest_destroy(struct ch_largest *largest);
CH_DEFINE_AUTO(ch_largest)
