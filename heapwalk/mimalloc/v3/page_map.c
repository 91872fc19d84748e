// The page map leads from each slice of the address space to the record of its page, in two levels.
// Its first submap lies directly behind the top level, which is how it is known.
#include "heapwalk/mimalloc/v3/state.h"

enum {
	SUBMAP_ENTRIES = 8192,
	SUBMAP_SIZE = 8 * SUBMAP_ENTRIES,
	OWN_BASE = 16, // in the header that 3.6 has, after two sizes
	MOST_HEADER = 256,
	MOST_ENTRIES = 1 << 24, // of pages, and so a terabyte at the least
};

static const uint64_t MOST_TOP_SIZE = (uint64_t)4 << 30; // for addresses of 57 bits

bool ch_mi3_is_page_map(const struct ch_mi *mi, uint64_t address, struct ch_mi3_page_map *ret)
{
	const uint8_t *bytes = ch_memory_bytes(mi->memory, address, MOST_HEADER);
	if (!bytes)
		return false;
	bool has_header = ch_load(bytes + OWN_BASE, 8) == address;
	uint64_t size = has_header ? ch_load(bytes + 8, 8) : ch_load(bytes, 8) - address;
	if (!size || size % 4096 || size > MOST_TOP_SIZE || (!has_header && size & (size - 1)))
		return false;
	for (uint64_t at = 0; at < MOST_HEADER; at += 8) {
		if (ch_load(bytes + at, 8) != address + size)
			continue;
		// The first submap is for the lowest addresses, and early releases map only its start.
		*ret = (struct ch_mi3_page_map){{address, address + size + 4096},
		                                {address + at + 8, address + size}};
		return true;
	}
	return false;
}

void ch_mi3_read_page_map(const struct ch_mi *mi, const struct ch_mi3_page_map *map,
                          ch_mi3_entries *entries, ch_ranges *submaps)
{
	CH_AUTO_MAP seen = {0};
	struct ch_scan top = {.memory = mi->memory, .rest = map->submaps};
	while (ch_scan_next(&top)) {
		if (top.value % 4096 || top.value >> 57 || !ch_map_add(&seen, top.value))
			continue;
		ch_ranges_add(submaps, top.value, top.value + SUBMAP_SIZE);
		uint64_t first = ((top.address - map->submaps.start) / 8 + 1) * SUBMAP_ENTRIES;
		struct ch_scan sub = {.memory = mi->memory, .rest = {top.value, top.value + SUBMAP_SIZE}};
		while (entries->count < MOST_ENTRIES && ch_scan_next(&sub)) {
			uint64_t slice = (first + (sub.address - top.value) / 8) * CH_MI_SLICE;
			if (!entries->count || entries->items[entries->count - 1].record != sub.value)
				CH_PUSH(entries, (struct ch_mi3_entry){slice, sub.value});
		}
	}
}

void ch_mi3_report_entry(struct ch_mi *mi, struct ch_mi3_entry entry)
{
	ch_walk_report_structure(mi->walk, entry.record,
	                         "the record at %#" PRIx64 " does not describe the page at %#" PRIx64
	                         "; its blocks are left out",
	                         entry.record, entry.slice);
}
