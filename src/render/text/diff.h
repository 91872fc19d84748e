// The result of `diff`, as text.
#pragma once

#include "src/query/new_blocks.h"
#include "src/render/display.h"

// `inputs` are those of the diff, each as words for a shell.
void ch_print_diff(const struct ch_display *display, const struct ch_diff *diff,
                   const struct ch_new_samples *samples, const char *const *inputs);
