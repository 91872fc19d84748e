// To get huge pages, some programs copy their code to other memory and move that over the original.
// The mapping is then anonymous, or of a scratch file, and only its neighbours name the true file.
#pragma once

#include "base/model/memory.h"

// False for anonymous memory, even the kinds to which the kernel gives a path.
bool ch_is_file_mapping(const struct ch_segment *segment);

// In these two, the segment is one of the memory's own.

// Whether it is code that no file of its own accounts for.
bool ch_is_remapped_code(const struct ch_memory *memory, const struct ch_segment *segment);
// If a module that starts here has its first pages remapped, the first mapping of its file; or
// NULL.
const struct ch_segment *ch_file_after_remapped(const struct ch_memory *memory,
                                                const struct ch_segment *first);
