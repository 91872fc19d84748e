// The walker of glibc's malloc. docs/glibc.md gives its method and limits.
#pragma once

#include "heapwalk/common/walker.h"

extern const struct ch_walker ch_walker_glibc;
