// mimalloc 3 has no segments: it takes each page straight from an arena or from the system. These
// steps find its pages, and the rest of the walk is that of mimalloc 2.
#pragma once

#include "heapwalk/mimalloc/state.h"

enum {
	CH_MI3_MOST_RECORD = 128,
	// Where a record does not lie in its page, 3.6 keeps it at the start of a region of this size.
	CH_MI3_REGION = 256 << 20,
};

// Offsets in mi_page_t, and how to read its members.
struct ch_mi3_layout {
	struct ch_mi_page_layout page; // its size alone is set
	unsigned thread, free, local_free, thread_free, used, capacity, block_size, start;
	unsigned start_size; // in bytes
	unsigned start_unit; // of an offset from the record; 0 for an address
	unsigned owner;      // the thread's heap
	unsigned next;
	unsigned origin;     // the mi_memid_t that tells where the page's memory came from
	unsigned arena_kind; // MI_MEM_ARENA. The three kinds before it are memory from the system
	bool has_regions;
	bool may_keep_entries; // in the page map, for pages that are gone
};

struct ch_mi3_record {
	struct ch_mi_page page;
	uint64_t next;
	uint64_t arena, arena_start; // 0 for a page from the system
	struct ch_range mapping;     // of such a page
	bool is_meta;                // its blocks are mimalloc's own
};

struct ch_mi3_arena {
	struct ch_range extent;
	uint64_t record, subprocess;
	uint64_t info_slices; // at its start, for its own record and bitmaps
	uint64_t free_bits;   // the address of a bit for each slice
	uint64_t records;     // of a table with one for each slice, or 0
};

// Of the page map.
struct ch_mi3_entry {
	uint64_t slice, record;
};

typedef CH_ARRAY(struct ch_mi3_entry) ch_mi3_entries;

// One copy of mimalloc 3.
struct ch_mi3 {
	struct ch_mi *mi;
	const struct ch_mi3_layout *layout;
	CH_ARRAY(struct ch_mi3_record) records;
	CH_ARRAY(struct ch_mi3_arena) arenas;
	ch_mi3_entries unsound; // those that lead to no record of that slice; by slice
};

// records.c
extern const struct ch_mi3_layout ch_mi3_layouts[];
extern const size_t ch_mi3_layout_count;
// False unless the record's members agree with each other.
bool ch_mi3_read_record(const struct ch_mi *mi, const struct ch_mi3_layout *layout,
                        uint64_t address, struct ch_mi3_record *ret);

// page_map.c
struct ch_mi3_page_map {
	struct ch_range extent, submaps;
};

bool ch_mi3_is_page_map(const struct ch_mi *mi, uint64_t address, struct ch_mi3_page_map *ret);
// Adds an entry for the first slice of each page, and the memory of each submap.
void ch_mi3_read_page_map(const struct ch_mi *mi, const struct ch_mi3_page_map *map,
                          ch_mi3_entries *entries, ch_ranges *submaps);
void ch_mi3_report_entry(struct ch_mi *mi, struct ch_mi3_entry entry);

// arenas.c
const struct ch_mi3_arena *ch_mi3_arena_at(const struct ch_mi3 *copy, uint64_t address);
bool ch_mi3_is_free(const struct ch_mi *mi, const struct ch_mi3_arena *arena, uint64_t slice);
bool ch_mi3_read_arena(const struct ch_mi *mi, uint64_t record, uint64_t start,
                       struct ch_mi3_arena *ret);
// Adds the arenas that the records name, and the others of their subprocess.
void ch_mi3_find_arenas(struct ch_mi3 *copy);
// Accounts for each slice in use that no record covers. It adds the pages that it finds there.
void ch_mi3_check_arenas(struct ch_mi3 *copy, bool has_page_map);
