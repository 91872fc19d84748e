// Modules of which the dump has neither the first page nor a list of mapped files.
#pragma once

#include "base/model/process.h"

// Adds them, unnamed, to the modules that are known, and keeps those in order.
void ch_bare_modules_add(struct ch_process *process);
