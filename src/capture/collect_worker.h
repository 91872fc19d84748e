// Getting a snapshot from one file of `collect`.
#pragma once

#include "src/capture/candidates.h"
#include "src/capture/input.h"

// Sets the status, and gives the snapshot if there is one. That of a dump is kept in `folder`.
// `prepared` has been through ch_input_prepare, and can be used again. Only a failure of the system
// or of the folder is an error.
struct ch_error *ch_collect_snapshot(const struct ch_log *log, struct ch_input *prepared,
                                     const char *folder, struct ch_candidate *candidate,
                                     struct ch_snapshot **ret);
