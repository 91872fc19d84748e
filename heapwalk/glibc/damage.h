// Which block is to blame when a list or a header is wrong.
#pragma once

#include "heapwalk/glibc/lists.h"

// Whether sound links lead from one of the arena's bins to the chunk, whatever its own links hold.
// Each step is taken from the budget.
bool ch_glibc_is_on_a_bin(const struct ch_glibc *glibc, const struct ch_glibc_arena *arena,
                          uint64_t chunk, uint64_t *budget);
// For a chunk on a bin whose links are not returned. It changes nothing but the region's notes.
void ch_glibc_blame_bin_links(const struct ch_glibc *glibc, struct ch_glibc_region *region,
                              uint64_t chunk);
// The same for the links that order large chunks by size, if one is wrong.
void ch_glibc_check_size_links(const struct ch_glibc *glibc, struct ch_glibc_region *region,
                               uint64_t chunk);

// For a list that did not end cleanly. `arena` is NULL for a tcache, and `slot` holds the head.
void ch_glibc_blame_list(struct ch_glibc *glibc, const struct ch_glibc_arena *arena, uint64_t slot,
                         struct ch_glibc_list_end end);
// Reports a word of a listed block. Only a thread that holds the block's address excuses it.
void ch_glibc_blame_word(struct ch_glibc *glibc, const struct ch_glibc_arena *arena, uint64_t block,
                         unsigned index, const char *message, const char *expected);

// Finds the message that malloc aborted with, and the arenas that may be changing. Call it once the
// arenas are known.
void ch_glibc_find_crash(struct ch_glibc *glibc);
// Whether any word of the dump has the value. It reads them all.
bool ch_glibc_is_pointed_at(const struct ch_glibc *glibc, uint64_t address);
// Whether some thread was stopped from outside in libc's code, which may then be malloc's.
bool ch_glibc_is_any_thread_interrupted(const struct ch_glibc *glibc);
