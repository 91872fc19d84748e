// Applying plans to bytes.
#pragma once

#include "src/analysis/trace/tracer.h"

struct ch_scope *ch_scope_for(struct ch_tracer *tracer, const struct ch_plan *plan,
                              struct ch_place place);

// Finds the site's place, rank and target. It is put off until a pointer is found there.
void ch_site_resolve(struct ch_tracer *tracer, struct ch_site *site);

static inline void ch_site_open(struct ch_tracer *tracer, struct ch_site *site)
{
	if (!site->place.node)
		ch_site_resolve(tracer, site);
}

// The scope for a value that lies in the slot itself, such as an optional's.
struct ch_scope *ch_site_inner(struct ch_tracer *tracer, struct ch_site *site,
                               const struct ch_type *type);
// The site for untyped words that a node holds.
struct ch_site *ch_word_site(struct ch_tracer *tracer, struct ch_node *node);

// The view has the plan's size.
void ch_scan(struct ch_tracer *tracer, struct ch_scope *scope, struct ch_view view);
// With `is_doubtful`, an element that does not read as its type is scanned as untyped words.
void ch_scan_elements(struct ch_tracer *tracer, struct ch_scope *scope, struct ch_view view,
                      uint64_t count, bool is_doubtful);

// Follows every aligned word that could point into the heap.
void ch_scan_words(struct ch_tracer *tracer, struct ch_site *site, struct ch_view view,
                   uint64_t size);
// The same for memory that may be absent or have holes.
void ch_scan_range(struct ch_tracer *tracer, struct ch_site *site, uint64_t start, uint64_t end);

ch_slot_scanner ch_scan_untyped, ch_scan_array;
