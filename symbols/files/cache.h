// A folder of unpacked debug sections, which all runs of one user share. Whatever goes wrong with
// it costs only time and memory. Any number of threads and processes may use it at once.
#pragma once

#include "symbols/files/elf_file.h"
#include "symbols/symbols.h"

struct ch_cache_entry;

// The key is a file name that stands for exactly one content, of this size. NULL if the folder
// cannot be used, or the entry would not fit in it.
struct ch_cache_entry *ch_cache_entry_create(struct ch_cache_options options, const char *key,
                                             size_t size);
void ch_cache_entry_destroy(struct ch_cache_entry *entry);
CH_DEFINE_AUTO(ch_cache_entry)

// Maps the entry if it is there and sound. If another run is making it, this waits for a while.
// After false, other runs wait in turn until this entry is destroyed. A zero byte follows the
// content.
bool ch_cache_find(struct ch_cache_entry *entry, struct ch_mapped *ret);
// Writes the entry, removes those that were used longest ago to make room for it, and maps it.
bool ch_cache_store(struct ch_cache_entry *entry, const void *bytes, struct ch_mapped *ret);
