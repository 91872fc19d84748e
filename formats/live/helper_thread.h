// A new thread in a stopped process, to run system calls in. It blocks every signal and is traced.
// Whenever it is let go, it waits for its child, if it has one, and exits.
#pragma once

#include "formats/live/mappings.h"
#include "formats/live/stop.h"
#include "formats/live/stub.h"

struct ch_helper_thread {
	pid_t id;
	pid_t lender; // the thread of the process that made it, and is now as it was before
	struct ch_stub stub;
	uint64_t covered[CH_STUB_WORDS]; // what lay in the stub's place
};

// If no thread can be borrowed at this moment, there is no error, and the id is 0. `memory` is
// /proc/N/mem.
struct ch_error *ch_helper_thread_start(const struct ch_stop *stop, int memory,
                                        const struct ch_live_mappings *mappings,
                                        struct ch_helper_thread *ret);

// Takes the stub out of the process, but for the part that the thread needs if it `lives_on`.
void ch_helper_thread_remove_stub(const struct ch_helper_thread *helper, bool lives_on);
