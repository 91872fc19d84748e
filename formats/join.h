// A variable or a block may span several mappings, and is read in place. A file need not have them
// side by side: under the sysctl core_sort_vma, Linux writes mappings in the order of their sizes.
#pragma once

#include "base/file.h"
#include "base/model/process.h"

#define CH_WARNING_SCATTERED_MEMORY "scattered-memory"

// Makes the bytes of segments adjacent wherever their addresses are. All must lie in the file.
void ch_join_segments(const struct ch_file *file, struct ch_process *process);
