// How a walker says what it could not read. A finding is proof of corruption, and fails `check`;
// whatever the dump may merely lack is a warning. Before it reports a disagreement, a walker asks
// calls_in_flight.h whether a thread was changing the structure.
//
// Each function that takes a message marks the walk partial and names the allocator. A message says
// what is wrong, and then which blocks that costs. None of them may be called from a parallel task.
#pragma once

#include "heapwalk/common/walker.h"

// Whether the process had a word at the address, and the dump does not hold it.
bool ch_walk_is_missing(const struct ch_walk *walk, uint64_t address);

// A check of the allocator's own tables has failed. `address` is that of the structure, or 0 if no
// one structure is to blame. This is a finding, unless the cause may be memory that the dump lacks:
// the structure itself, or any at all once `lacks_memory` is set. Then it is `missing-memory`.
void ch_walk_report_structure(struct ch_walk *walk, uint64_t address, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// A finding that rests only on bytes that the walker has read, so it stands in a partial dump too.
// This sets its allocator and its message.
void ch_walk_report(struct ch_walk *walk, struct ch_finding finding, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// The allocator is there, but a search by shape did not find a part of it. A build with an unknown
// layout is not corrupt, so this is `unreadable-heap`, or `missing-memory` in a partial dump.
void ch_walk_warn_unreadable(struct ch_walk *walk, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// A loss whose cause the walker knows. `code` is one of CH_WARNING_*.
void ch_walk_warn(struct ch_walk *walk, const char *code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// A generation or a build that the walker recognises and cannot read, such as "jemalloc 4". This
// too marks the walk partial.
void ch_walk_warn_unsupported(struct ch_walk *walk, const char *name);
