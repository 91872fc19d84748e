// Telling a table from a struct, in a block that has no type. The words of a struct go by their
// offsets in an owner's path, and those of a table would give a step for each element.
#pragma once

#include "src/engine/type/scanner.h"

bool ch_reads_as_table(const struct ch_scanner *scanner, const struct ch_hit *hit);
// Whether nearly all of its first pointers lead to one offset in their blocks, and they are many.
bool ch_is_uniform_table(const struct ch_scanner *scanner, const struct ch_hit *hit);
