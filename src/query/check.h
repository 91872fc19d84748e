// The result of `check`: whether the heap is corrupt, and which blocks are involved.
#pragma once

#include "base/words.h"
#include "src/query/paths.h"
#include "src/query/views.h"

struct ch_involved_block {
	struct ch_range extent; // all zero for none
	bool is_free;
	ch_block named; // where the snapshot has its type and owner, or CH_NO_BLOCK
};

struct ch_corruption {
	const struct ch_finding *finding;
	struct ch_involved_block block;
	struct ch_involved_block neighbour; // it ends where the block begins, headers aside
	ch_edge_list pointers;              // to the block
};

struct ch_check {
	const struct ch_snapshot *snapshot;
	const struct ch_heap *heap;
	bool has_verdict;                    // false when there is no heap to check
	size_t count;                        // of all findings; the heap is corrupt if there is any
	CH_ARRAY(struct ch_corruption) list; // the first of them
	ch_words gaps;                       // the warnings that say what could not be checked
	struct ch_view *view;                // of malloc's blocks; `snapshot` is its own
};

// The snapshot must have edges, and count the damaged blocks as live. `dump_warnings` are those of
// the process. All three inputs must outlive the result.
struct ch_check *ch_check_create(const struct ch_snapshot *snapshot, const struct ch_heap *heap,
                                 const ch_warnings *dump_warnings, size_t most_findings);

void ch_check_destroy(struct ch_check *check);
CH_DEFINE_AUTO(ch_check)
