// From a process to a snapshot: blocks, roots, types, owners and leaks.
#pragma once

#include "base/error.h"
#include "base/process.h"
#include "base/snapshot.h"
#include "src/analysis/hints.h"
#include "symbols/symbols.h"

enum ch_detail {
	CH_DETAIL_TOTALS,
	CH_DETAIL_BLOCKS, // also the per-block columns
	CH_DETAIL_GRAPH,  // also the edges
};

struct ch_analysis_options {
	struct ch_symbols_options symbols;
	const ch_hints *hints; // or NULL
	enum ch_detail detail;
	unsigned jobs;
};

// The snapshot does not depend on the process afterwards. Apart from the per-block columns and the
// edges, its reports are the same at every level of detail.
struct ch_error *ch_analyze(const struct ch_process *process,
                            const struct ch_analysis_options *options, struct ch_snapshot **ret);
