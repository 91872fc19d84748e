// With `prof:true`, the profiler takes its own records from the heap. All hang from two variables:
// a hash table of backtraces, and a tree of threads, each of which has such a table of its own.
#include "heapwalk/jemalloc/state.h"

enum {
	// ckh_t
	TABLE_ORDERS = 16, // the least and the present logarithm of its size
	TABLE_HASH = 24,
	TABLE_COMPARE = 32,
	TABLE_CELLS = 40,
	BUCKET_BYTES = 64,
	CELL_BYTES = 16, // a key and a value

	// prof_tdata_t, which starts with a pointer to a lock
	THREAD_NAME = 24,
	THREAD_TABLE = 64,
	THREAD_TABLE_5_3_1 = 48, // where the name is no longer a pointer
	CHILDREN_TO_TABLE = 24,
};

static bool is_block_in_use(const struct ch_je *je, uint64_t address, uint64_t size)
{
	struct ch_je_block block;
	if (!ch_je_block_around(je, address, &block) || ch_je_is_free(block))
		return false;
	struct ch_range range = ch_je_block_range(je, block);
	return range.start == address && range.end - range.start >= size;
}

// Empty unless there is a table at the address.
static struct ch_range cells_of(const struct ch_je *je, uint64_t table)
{
	uint64_t orders = ch_je_word(je, table + TABLE_ORDERS), order = orders >> 32;
	uint64_t cells = ch_je_word(je, table + TABLE_CELLS);
	if (!(uint32_t)orders || (uint32_t)orders > order || order > 32 ||
	    !ch_range_contains(je->module->extent, ch_je_word(je, table + TABLE_HASH)) ||
	    !ch_range_contains(je->module->extent, ch_je_word(je, table + TABLE_COMPARE)) ||
	    !is_block_in_use(je, cells, (uint64_t)BUCKET_BYTES << order))
		return (struct ch_range){0};
	return (struct ch_range){cells, cells + ((uint64_t)BUCKET_BYTES << order)};
}

// A key lies in the record of a backtrace, which starts with a pointer to a lock.
static bool is_backtrace(const struct ch_je *je, uint64_t key)
{
	struct ch_je_block block;
	return ch_je_block_around(je, key, &block) &&
	       ch_je_base_at(je, ch_je_word(je, ch_je_block_range(je, block).start));
}

static void mark_table(struct ch_je *je, struct ch_range cells)
{
	if (!ch_je_mark_internal(je, cells.start))
		return;
	for (struct ch_scan scan = {.memory = je->memory, .rest = cells}; ch_scan_next(&scan);)
		if (scan.address % CELL_BYTES == 0 && is_backtrace(je, scan.value))
			ch_je_mark_internal(je, ch_je_word(je, scan.address + 8));
}

// Returns the table's hash function, or 0 if there are no such records.
static uint64_t mark_threads(struct ch_je *je, uint64_t root)
{
	uint64_t hash = 0;
	CH_ARRAY(uint64_t) pending = {0};
	CH_PUSH(&pending, root);
	while (pending.count) {
		uint64_t thread = pending.items[--pending.count];
		if (!is_block_in_use(je, thread, THREAD_TABLE) ||
		    !ch_je_base_at(je, ch_je_word(je, thread)))
			continue;
		bool has_name = cells_of(je, thread + THREAD_TABLE).start;
		uint64_t table = thread + (has_name ? THREAD_TABLE : THREAD_TABLE_5_3_1);
		if (!cells_of(je, table).start || !ch_je_mark_internal(je, thread))
			continue;
		hash = ch_je_word(je, table + TABLE_HASH);
		mark_table(je, cells_of(je, table));
		if (has_name)
			ch_je_mark_internal(je, ch_je_word(je, thread + THREAD_NAME));
		// The lowest bit is the colour of the node.
		CH_PUSH(&pending, ch_je_word(je, table - CHILDREN_TO_TABLE));
		CH_PUSH(&pending, ch_je_word(je, table - CHILDREN_TO_TABLE + 8) & ~(uint64_t)1);
	}
	CH_ARRAY_RELEASE(&pending);
	return hash;
}

void ch_je_mark_profile(struct ch_je *je)
{
	uint64_t hash = 0;
	struct ch_scan scan = {.memory = je->memory, .ranges = &je->data};
	while (!hash && ch_scan_next(&scan))
		if (ch_je_extent_at(je, scan.value))
			hash = mark_threads(je, scan.value);
	scan = (struct ch_scan){.memory = je->memory, .ranges = &je->data};
	while (hash && ch_scan_next(&scan))
		if (scan.value == hash)
			mark_table(je, cells_of(je, scan.address - TABLE_HASH));
}
