// Single blocks and the pointers to them, as text. The snapshot must have edges.
#pragma once

#include "src/query/paths.h"
#include "src/render/display.h"

// "0x5581c0a012a0  Session, 96 B", with no end of line.
void ch_print_block(const struct ch_display *display, const struct ch_snapshot *snapshot,
                    ch_block block);

// Two lines: the slab with its pool, and its owner.
void ch_print_slab(const struct ch_display *display, const struct ch_snapshot *snapshot,
                   const struct ch_snapshot_slab *slab);

// A line with the owner's path and declaration.
void ch_print_owner(const struct ch_display *display, const struct ch_snapshot *snapshot,
                    const char *prefix, uint32_t index);

// Prints nothing unless the recorder ran.
void ch_print_stack(const struct ch_display *display, const struct ch_snapshot *snapshot,
                    ch_block block);

void ch_print_referrers(const struct ch_display *display, const struct ch_snapshot *snapshot,
                        const ch_edge_list *referrers);
