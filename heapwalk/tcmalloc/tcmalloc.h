// The walker for gperftools' tcmalloc. docs/tcmalloc.md describes the method.
#pragma once

#include "heapwalk/common/walker.h"

extern const struct ch_walker ch_walker_tcmalloc;
