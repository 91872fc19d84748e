// The type stage: follows every pointer from the roots, and then from the blocks that they do not
// reach, to say what each block is. It knows nothing of owners.
//
// A pass scans each block once. What the pointers to a block say of it is merged by a total order,
// and what is learnt of tags and unions is summed. A pass is the last only if it has scanned every
// block as those say, so the order of visits does not decide them. Its graph is the result. Many
// heaps need one. A large one is traced on several threads; see lane.h.
#pragma once

#include "base/progress.h"
#include "src/engine/model/graph.h"
#include "src/engine/model/pool_evidence.h"
#include "src/engine/roots/roots.h"

struct ch_earlier_verdicts;

struct ch_typing_options {
	unsigned jobs;
	struct ch_progress *progress; // or NULL
	bool is_complete;             // no root is missing from the dump
	bool is_survey;               // only its evidence of pools is wanted
	bool keeps_references;
	bool keeps_strings;
	bool looks_for_pools;                      // that no walker knows
	const struct ch_earlier_verdicts *earlier; // or NULL
	struct ch_range watched; // the outermost values that lie here are kept, to be shown
};

// What a value is to the map that holds it.
enum ch_role {
	CH_ROLE_NONE,
	CH_ROLE_KEY,
	CH_ROLE_VALUE,
};

struct ch_typed_value {
	const struct ch_type *type;
	uint64_t address;
	uint64_t count : 62; // of an array's elements; 0 when it is no array
	uint64_t role : 2;
};

typedef CH_ARRAY(struct ch_typed_value) ch_typed_values;

struct ch_typing {
	struct ch_graph graph;
	struct ch_earlier_verdicts *verdicts; // if another trace is to follow
	ch_typed_values watched;
	ch_typed_values strings; // if they are kept: the containers whose storage may be text
	ch_warnings warnings;    // of hints with no effect, undecoded containers and unsettled types
	ch_descriptors parent_threads; // of a forked child; looked for only if blocks are unreached
	struct ch_pool_evidence pool_evidence;
	bool has_stopped_for_pools; // its suspects need another trace, so nothing else is finished
	struct ch_arena arena;      // has the graph's steps
};

// The roots must outlive the result.
struct ch_typing *ch_type_heap(struct ch_type_catalog *catalog, const struct ch_index *index,
                               const struct ch_roots *roots,
                               const struct ch_typing_options *options);
void ch_typing_destroy(struct ch_typing *typing);
CH_DEFINE_AUTO(ch_typing)

// Why a block of this type has it, as a sentence.
const char *ch_evidence_text(const struct ch_block_type *type);
