// Finds the executable and the shared libraries of a Linux process from its memory.
#pragma once

#include "base/process.h"

// Needs the process's memory, auxv and page size.
void ch_modules_find(struct ch_process *process);
