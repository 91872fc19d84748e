// What one stage promises the next. Each aborts if that is not so.
#pragma once

#include "base/file.h"
#include "src/engine/analysis.h"

// Reads a dump of any format, if it can be read.
void fuzz_check_dump(const uint8_t *bytes, size_t size);
// Analyses a process, and looks into an address as `show` does.
void fuzz_check_analysis(const struct ch_process *process, const char *executable, uint64_t watch);
// Reads the dump and analyses it. Binaries are left out: see debug_info.c.
void fuzz_check_stages(const struct ch_file *file);
