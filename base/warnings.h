// What could not be read. Zero-initialised, the list is empty.
#pragma once

#include "base/array.h"

#include <stdbool.h>

// Scripts match on these codes: add to them, and never rename one.
#define CH_WARNING_TRUNCATED "truncated"
#define CH_WARNING_CORRUPT_DUMP "corrupt-dump"
#define CH_WARNING_MISSING_MEMORY "missing-memory"
#define CH_WARNING_NO_THREADS "no-threads"
#define CH_WARNING_NO_HEAP "no-heap"
#define CH_WARNING_UNSUPPORTED_ALLOCATOR "unsupported-allocator"
#define CH_WARNING_CORRUPT_HEAP "corrupt-heap"
#define CH_WARNING_UNREADABLE_HEAP "unreadable-heap"
#define CH_WARNING_HEAP_IN_FLUX "heap-in-flux"
#define CH_WARNING_INEXACT_ADDRESS "inexact-address"
#define CH_WARNING_BUILD_ID_MISMATCH "build-id-mismatch"
#define CH_WARNING_MISSING_BINARY "missing-binary"
#define CH_WARNING_UNVERIFIED_BINARY "unverified-binary"
#define CH_WARNING_NO_DEBUG_INFO "no-debug-info"
#define CH_WARNING_NO_SITES "no-sites"
#define CH_WARNING_INEXACT_SITES "inexact-sites"
#define CH_WARNING_UNUSED_HINT "unused-hint"
#define CH_WARNING_BLANK_STACK "blank-stack"
#define CH_WARNING_FORKED_CHILD "forked-child"
#define CH_WARNING_UNDECODED_CONTAINER "undecoded-container"
#define CH_WARNING_UNSETTLED_TYPES "unsettled-types"
#define CH_WARNING_OLDER_OWNERS "older-owners"
#define CH_WARNING_GROWTH_PROFILE "growth-profile"
#define CH_WARNING_DAMAGED_POOL "damaged-pool"

struct ch_warning {
	char *code;
	char *message; // safe to print
};

typedef CH_ARRAY(struct ch_warning) ch_warnings;

// Repeats are dropped, and so is all but the first few of one code: damage comes in bulk.
void ch_warn(ch_warnings *warnings, const char *code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void ch_warnings_append(ch_warnings *warnings, const ch_warnings *more);
bool ch_warnings_have(const ch_warnings *warnings, const char *code);
void ch_warnings_release(ch_warnings *warnings);
