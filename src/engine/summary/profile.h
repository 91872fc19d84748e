// From a heap profile to a snapshot, which then has sites and modules and nothing else.
#pragma once

#include "formats/profile/profile.h"
#include "symbols/symbols.h"

struct ch_snapshot *ch_profile_analyze(const struct ch_profile *profile,
                                       const struct ch_symbols_options *options);
