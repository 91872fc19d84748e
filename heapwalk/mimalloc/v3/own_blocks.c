// From 3.2, mi_heap_new puts what a heap needs in ordinary blocks. They are not the program's.
#include "heapwalk/mimalloc/v3/state.h"

enum {
	LEAST_HEAP = 2048,
	LEAST_BITMAPS = 40, // of abandoned pages: one for each size class
	LEAST_SLOTS = 16,   // of thread-locals
	KEY_CHUNKS = 2,     // for the first 1,024 heaps
	MOST_SLOTS = 1 << 16,
};

static bool is_heap(const struct ch_mi *mi, uint64_t first, uint64_t size)
{
	CH_FOR_EACH (subprocess, &mi->subprocesses)
		if (first == *subprocess)
			return size >= LEAST_HEAP;
	return false;
}

// A heap's pages in one arena: pointers to bitmaps of one size, which follow them. Each bitmap
// starts with its number of chunks, of 64 bytes.
static bool is_page_set(const struct ch_mi *mi, uint64_t address, uint64_t first, uint64_t size)
{
	if (first - address >= size || first - address < 8 * (uint64_t)LEAST_BITMAPS)
		return false;
	uint64_t chunks = ch_mi_word(mi, first);
	for (uint64_t i = 1; i < LEAST_BITMAPS; i++)
		if (ch_mi_word(mi, address + 8 * i) != first + i * (chunks + 2) * 64)
			return false;
	return true;
}

// A thread's table of its heaps: a count, and then pointers into mimalloc's own memory, perhaps
// each with a version.
static bool is_thread_table(const struct ch_mi *mi, uint64_t address, uint64_t count, uint64_t size)
{
	if (count < LEAST_SLOTS || count > MOST_SLOTS || count % LEAST_SLOTS || size <= 8 * count ||
	    size > 24 * count)
		return false;
	bool has_heap = false;
	struct ch_scan scan = {.memory = mi->memory, .rest = {address + 8, address + 8 * count}};
	while (ch_scan_next(&scan)) {
		bool is_own = ch_ranges_contain(&mi->tables, scan.value);
		if (!is_own && scan.value >> 32)
			return false;
		has_heap |= is_own;
	}
	return has_heap;
}

// The keys to those tables that are free: a bitmap that fills its slot. After its number of chunks
// come padding, a summary, and bits that are set to the end.
static bool is_key_set(const struct ch_mi *mi, uint64_t address, uint64_t chunks, uint64_t size)
{
	if (chunks != KEY_CHUNKS || size != (chunks + 2) * 64)
		return false;
	for (uint64_t at = 8; at < 128; at += 8)
		if (ch_mi_word(mi, address + at) != (at == 64 ? (1U << KEY_CHUNKS) - 1 : 0))
			return false;
	return ch_mi_word(mi, address + size - 8) == UINT64_MAX;
}

bool ch_mi3_is_own_block(const struct ch_mi *mi, uint64_t address, uint64_t first, uint64_t size)
{
	return is_heap(mi, first, size) || is_page_set(mi, address, first, size) ||
	       is_thread_table(mi, address, first, size) || is_key_set(mi, address, first, size);
}
