// Real cores that are loaded once, and an input that damages one of them for the length of a run.
#pragma once

#include "base/model/process.h"

// Applies the input to one of the cores in the folder $FUZZ_CORES, which scripts/fuzz fills. The
// result lasts until the next call. With $FUZZ_SAVE set, the damaged core is written to that path.
const struct ch_process *fuzz_patched_process(const uint8_t *bytes, size_t size);
// The address of the last word that was changed, or 0.
uint64_t fuzz_patched_address(void);

// The whole of a walker's target: walks such a process, and checks what base/model/heap.h promises.
int fuzz_walker(const char *allocator, const uint8_t *bytes, size_t size);
