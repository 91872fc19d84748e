// Following plain pointers, typed and untyped.
#pragma once

#include "src/analysis/trace/tracer.h"

ch_slot_scanner ch_scan_pointer; // `T *`
ch_slot_scanner ch_scan_opaque;  // `void *`, or an integer as wide as a pointer

// Follows a pointer to the site's target.
void ch_follow_pointer(struct ch_tracer *tracer, struct ch_site *site, uint64_t from,
                       uint64_t value);
// Follows a word that may be a pointer.
void ch_follow_word(struct ch_tracer *tracer, struct ch_site *site, uint64_t from, uint64_t value);
// The same for each word of bytes that should hold no pointer. They own only what nothing else
// does.
void ch_follow_stale_words(struct ch_tracer *tracer, struct ch_site *site, struct ch_view view,
                           uint64_t size);
// For an item that turned out not to be what its way expects.
void ch_follow_untyped_instead(struct ch_tracer *tracer, struct ch_queue *queue,
                               const struct ch_item *item, const struct ch_hit *hit);
