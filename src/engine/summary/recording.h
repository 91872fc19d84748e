// Reads what the recorder left in a process: see base/model/recorder_layout.h.
#pragma once

#include "base/model/process.h"
#include "base/model/raw_sites.h"
#include "base/model/recorder_layout.h"

// Zero-initialised, there is none.
struct ch_recording {
	const struct ch_module *library; // NULL when the recorder was not loaded
	bool is_readable;                // its version is known, and it had started
	uint32_t flags;
	uint64_t interval, directories, chunks;
	const struct ch_module *allocator; // whose malloc does the work; NULL when not known
	ch_ranges memory;                  // its tables and its library's data; normalized
};

void ch_recording_find(const struct ch_process *process, struct ch_recording *ret);
void ch_recording_release(struct ch_recording *recording);

#define CH_AUTO_RECORDING __attribute__((cleanup(ch_recording_release))) struct ch_recording

// Gives the stacks of the live blocks. False if there is nothing to read; the warnings say why,
// unless the recorder was simply not loaded.
bool ch_recording_read(const struct ch_recording *recording, const struct ch_process *process,
                       const struct ch_blocks *live, ch_warnings *warnings,
                       struct ch_raw_sites *sites);
