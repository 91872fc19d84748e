// The suspects of a diff, as text.
#pragma once

#include "src/query/new_blocks.h"
#include "src/render/display.h"

enum {
	CH_SHOWN_SUSPECTS = 5
};

void ch_print_suspects(const struct ch_display *display, const struct ch_diff *diff,
                       const struct ch_new_samples *samples);

// Starts a row with a change in bytes and in number. Returns the columns that they take.
size_t ch_print_delta(const struct ch_display *display, struct ch_delta delta);
