// Google's TCMalloc, the one with per-CPU caches. heapwalk/tcmalloc is gperftools'.
#pragma once

#include "heapwalk/common/walker.h"

extern const struct ch_walker ch_walker_google_tcmalloc;
