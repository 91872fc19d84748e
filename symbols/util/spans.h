// Address ranges that may overlap, each with an item. Zero-initialised, the table is empty.
#pragma once

#include "base/array.h"

#include <stdint.h>

struct ch_span {
	uint64_t start, end;
	const void *item;
	uint64_t reach; // the highest end so far, which tells a search when to stop
};

typedef CH_ARRAY(struct ch_span) ch_spans;

// Spans with equal starts are found in the order in which they were added.
void ch_spans_add(ch_spans *spans, uint64_t start, uint64_t end, const void *item);
// The queries below need it.
void ch_spans_sort(ch_spans *spans);

// The span that starts last at or below the address, or NULL.
const struct ch_span *ch_spans_floor(const ch_spans *spans, uint64_t address);
// The span that contains the address and starts last, or NULL.
const struct ch_span *ch_spans_find(const ch_spans *spans, uint64_t address);
// Another span with the same start, or NULL.
const struct ch_span *ch_spans_twin(const ch_spans *spans, const struct ch_span *span);
