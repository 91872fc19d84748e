// A folder of what is costly to make from DWARF, which all runs of one user share. Whatever goes
// wrong with it costs only time and memory. Any number of threads and processes may use it at once.
#pragma once

#include "symbols/files/elf_file.h"
#include "symbols/symbols.h"

enum {
	CH_LEAST_CACHED = 4 << 20, // bytes of DWARF
	CH_CACHE_TRAILER = 8,      // follows the content in a mapping, and starts with a zero byte
};

enum ch_cache_kind {
	CH_CACHE_SECTION,
	CH_CACHE_TABLE,
	CH_CACHE_KINDS,
};

struct ch_cache_key {
	enum ch_cache_kind kind;
	struct ch_build_id id;
	const char *name; // with the id, it stands for exactly one content
};

struct ch_cache_piece {
	const void *bytes;
	size_t size;
};

struct ch_cache_entry;

// `work` is how many bytes of DWARF it takes to make the content. NULL if there is no id, the work
// is too little, or the folder cannot be used.
struct ch_cache_entry *ch_cache_entry_create(struct ch_cache_options options,
                                             struct ch_cache_key key, size_t work);
void ch_cache_entry_destroy(struct ch_cache_entry *entry);
CH_DEFINE_AUTO(ch_cache_entry)

// Says whether content whose checksum is right can be used.
typedef bool ch_cache_test(void *context, struct ch_cache_piece content);

// Maps the entry if it is there and sound. If another run is making it, this waits for a while.
// After false, other runs wait in turn until this entry is destroyed.
bool ch_cache_find(struct ch_cache_entry *entry, ch_cache_test *fits, void *context,
                   struct ch_mapped *ret);
// Writes the entry, and removes those that were used longest ago to make room for it. With `ret`,
// maps it too.
bool ch_cache_store(struct ch_cache_entry *entry, const struct ch_cache_piece *pieces, size_t count,
                    struct ch_mapped *ret);
