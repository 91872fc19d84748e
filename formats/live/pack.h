// Saving a core as a zstd file.
#pragma once

#include "base/file.h"
#include "base/output.h"

// The caller commits.
struct ch_error *ch_pack_core(const struct ch_file *core, struct ch_output *output);
