// Which pages of a mapping can hold anything but zeros. Reading the others would take time, and
// make the kernel allocate page tables or pages for the process.
#pragma once

#include "formats/live/mappings.h"

// Appends to `pages`. `pagemap` is that file of the thread, or -1. False if some may be left out.
bool ch_pages_find(pid_t thread, int pagemap, const struct ch_live_mapping *mapping,
                   ch_ranges *pages);
// Appends those that are in memory. False if the page tables cannot be read.
bool ch_pages_find_resident(int pagemap, struct ch_range range, ch_ranges *pages);
// It is shared memory that ch_pages_find gives whole, for want of knowing which pages were written.
bool ch_pages_are_forced(pid_t thread, const struct ch_live_mapping *mapping);
