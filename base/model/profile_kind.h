// Profiles that have the form of a heap profile, but measure something other than the live heap.
// A snapshot remembers the kind by its warning, and keeps the figures where it would keep those of
// the blocks in use.
#pragma once

#include "base/warnings.h"

#define CH_WARNING_FRAGMENTATION_PROFILE "fragmentation-profile"

struct ch_profile_kind {
	const char *measure; // as a profile's heading and the JSON spell it
	const char *label;   // for the total, in a headline
	const char *code, *message;
};

extern const struct ch_profile_kind ch_growth_profile, ch_fragmentation_profile;

// NULL for an ordinary profile, and for a dump.
const struct ch_profile_kind *ch_profile_kind_of(const ch_warnings *warnings);
