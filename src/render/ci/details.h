// Whole lines for the details of a case.
#pragma once

#include "base/model/snapshot.h"
#include "src/query/events.h"
#include "src/query/mixed_tally.h"

// The stack of the first thread.
void ch_details_add_stack(struct ch_text *details, const struct ch_snapshot *snapshot);

// Bytes, blocks and a name, in columns.
void ch_details_add_row(struct ch_text *details, const char *name, struct ch_mixed_tally tally);

// The heap's totals, with its largest owners, types and sites.
void ch_details_add_heap(struct ch_text *details, const struct ch_snapshot *snapshot);

// What `run` says of an event as soon as its snapshot is taken.
void ch_details_add_event(struct ch_text *details, const struct ch_event *event,
                          const struct ch_snapshot *snapshot);
