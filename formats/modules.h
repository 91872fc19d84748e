// Finds the executable and the shared libraries of a Linux process from its memory.
#pragma once

#include "base/model/process.h"

#define CH_UNNAMED_MODULE "[unnamed]"

// Needs the process's memory, auxv and page size.
void ch_modules_find(struct ch_process *process);
// The program among the modules, or NULL if auxv does not tell.
const struct ch_module *ch_modules_executable(const struct ch_process *process);
// Gives an executable whose headers the dump lacks its .bss: the mapping just after it. For a
// library that could be any memory.
void ch_modules_add_bss(struct ch_process *process, const struct ch_memory *mappings);
// Once all else is read: a program with no path takes the kernel's name for it, and one that was
// not found is warned of.
void ch_modules_settle_executable(struct ch_process *process);
