// The front of an ELF core for a stopped process: its headers and notes.
#pragma once

#include "formats/live/mappings.h"
#include "formats/live/stop.h"

// Also gives each mapping its place in the core. `size` is that of the whole core.
struct ch_error *ch_headers_make(const struct ch_stop *stop, struct ch_live_mappings *mappings,
                                 struct ch_text *headers, uint64_t *size);
