// From a process to a snapshot: blocks, roots, types, owners and leaks.
#pragma once

#include "base/error.h"
#include "base/model/process.h"
#include "base/model/snapshot.h"
#include "base/progress.h"
#include "src/engine/describe/descriptions.h"
#include "src/engine/model/detail.h"
#include "src/engine/model/index.h"
#include "src/engine/summary/held_ranges.h"
#include "symbols/symbols.h"

struct ch_analysis_options {
	struct ch_symbols_options symbols;
	const struct ch_descriptions *descriptions; // the user's, or NULL
	enum ch_detail detail;
	unsigned jobs;
	struct ch_progress *progress; // or NULL
	bool names_damage;            // count damaged blocks as live, so that they get types and owners
	uint64_t watch;               // an address that will be inspected, or 0
	bool watches_all;             // any address may be inspected, at some 32 bytes for each block
	bool keeps_strings; // the blocks that hold strings will be asked for; the two above imply it
};

// The snapshot may be moved out, and depends on nothing else. Apart from the per-block columns and
// the edges, its reports are the same at every level of detail. The rest is kept for questions
// about the dump's own bytes.
struct ch_analysis {
	struct ch_snapshot *snapshot;
	struct ch_heap *heap;
	struct ch_pools pools;
	struct ch_pieces pieces;
	ch_ranges mappings;
	struct ch_index index;
	struct ch_symbols *symbols;
	struct ch_names names;
	struct ch_type_catalog *catalog;
	struct ch_roots *roots;
	struct ch_typing *typing;
	struct ch_ownership *ownership;
	ch_held_ranges held_ranges;
	// With `watches_all`, each block's watched values as a chain of 1 + their indexes.
	uint32_t *first_value, *next_value;
	struct ch_string_blocks *string_blocks; // made when first needed
};

struct ch_error *ch_analysis_create(const struct ch_process *process,
                                    const struct ch_analysis_options *options,
                                    struct ch_analysis **ret);
void ch_analysis_destroy(struct ch_analysis *analysis);
CH_DEFINE_AUTO(ch_analysis)
