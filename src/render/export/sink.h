// Buffered output that keeps its first error, so that a writer need not check each piece.
#pragma once

#include "base/output.h"
#include "base/text.h"

// Set `output`, and leave the rest zero. What is added to `buffer` goes out in due course.
struct ch_sink {
	struct ch_output *output;
	struct ch_text buffer;
	struct ch_error *error;
};

// Writes the buffer if it is full enough. False once a write has failed.
bool ch_sink_drain(struct ch_sink *sink);
// Writes the rest, commits the output unless a write failed, and releases the buffer.
struct ch_error *ch_sink_finish(struct ch_sink *sink);
