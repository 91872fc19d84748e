// Making names fit a line. A width counts characters, and the caller frees each result.
#pragma once

#include <stddef.h>

size_t ch_width_of(const char *text);

// Puts "…" for template arguments, the innermost first, until the text fits or none is left.
char *ch_shorten_templates(const char *text, size_t width);
// The same, and then for the middle of the text, so that it always fits.
char *ch_shorten(const char *text, size_t width);
