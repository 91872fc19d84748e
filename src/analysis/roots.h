// Everything outside the heap that can hold a pointer into it.
#pragma once

#include "src/analysis/trace/tracer.h"

struct ch_root {
	struct ch_node *node;
	const struct ch_type *type; // NULL for untyped words
	struct ch_view view;        // untyped memory has only an address, and may have holes
	uint64_t size;
};

struct ch_roots {
	CH_ARRAY(struct ch_root) list;
	ch_ranges memory; // all that is scanned, less registers
	struct ch_arena arena;
};

// Also makes the roots' nodes, and sets the tracer's root memory. Nothing in `foreign` is a root.
struct ch_roots *ch_roots_find(struct ch_tracer *tracer, const ch_ranges *foreign);
void ch_roots_destroy(struct ch_roots *roots);
CH_DEFINE_AUTO(ch_roots)

// Follows the pointers that the roots hold, and all that they lead to.
void ch_roots_trace(struct ch_tracer *tracer, const struct ch_roots *roots);
