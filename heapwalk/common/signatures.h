// Shapes that show an allocator which is linked into a stripped program. A dump seldom holds
// constant strings, and a name proves nothing, so these look at state that only running it makes.
#pragma once

#include "base/model/process.h"

// Each is tried at every word of the variables that is not zero, with at least this many bytes.
enum {
	CH_SIGNATURE_SIZE = 128,
	CH_SIGNATURE_REACH = 16 << 10, // the most that any of them wants
};

bool ch_is_musl_bins(const struct ch_memory *memory, struct ch_run at);

// Where the allocator that all of LLVM's sanitizers share has a region in use, or 0.
uint64_t ch_find_sanitizer_region(const struct ch_memory *memory);
