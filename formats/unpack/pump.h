// Moves the whole of a stream into a temporary file.
#pragma once

#include "formats/unpack/scratch.h"
#include "formats/unpack/stream.h"
#include "formats/unpack/unpack.h"

// Fails once more is stored than `allowance` and `ratio` permit (ch_stream_check_growth).
struct ch_error *ch_pump(struct ch_stream *stream, struct ch_scratch *scratch, uint64_t allowance,
                         uint64_t ratio, const struct ch_unpack_options *options);
