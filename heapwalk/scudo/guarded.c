// Scudo is built with GWP-ASan, which by default takes one allocation in thousands and gives it a
// page of its own between two guards. Such a block has no header, but an entry in a table.
#include "heapwalk/scudo/state.h"

enum {
	MAGIC = 0x4e415341, // "ASAN", and then a version
	SLOT_COUNT = 8,     // offsets in its state
	POOL = 16,
	POOL_END = 24,
	PAGE_SIZE = 32,
	STATE_SIZE = 320, // the pointer to the table lies within this
	REACH = 64 << 10, // after the allocator's other members
	MOST_SLOTS = 1 << 20,
	ENTRY_SIZE = 568, // an address, a size, two stacks and two flags
	IS_FREED = 560,
};

struct pool {
	struct ch_range extent;
	uint64_t slots, page, table;
};

static bool read_pool(const struct ch_scudo *scudo, uint64_t state, struct pool *ret)
{
	*ret = (struct pool){
	    .extent = {ch_scudo_word(scudo, state + POOL), ch_scudo_word(scudo, state + POOL_END)},
	    .slots = ch_scudo_word(scudo, state + SLOT_COUNT),
	    .page = ch_scudo_word(scudo, state + PAGE_SIZE)};
	if (!ret->slots || ret->slots > MOST_SLOTS || ret->page < CH_SCUDO_PAGE || ret->page >> 20 ||
	    ret->extent.start >> 56 ||
	    (ret->extent.end - ret->extent.start) / ret->page - (2 * ret->slots + 1) > 1)
		return false;
	for (uint64_t at = PAGE_SIZE + 8; at < STATE_SIZE && !ret->table; at += 8) {
		uint64_t value = ch_scudo_word(scudo, state + at);
		if (value % CH_SCUDO_PAGE == 0 && !ch_range_contains(ret->extent, value) &&
		    ch_memory_segment(scudo->memory, value))
			ret->table = value;
	}
	return true;
}

// The page of a slot can be written only while it is allocated, which checks the table.
static bool list_slot(struct ch_scudo *scudo, const struct pool *pool, uint64_t index,
                      struct ch_stretch *stretch)
{
	uint64_t entry = pool->table + index * ENTRY_SIZE;
	uint64_t page = pool->extent.start + (2 * index + 1) * pool->page;
	const struct ch_segment *mapping = ch_memory_segment(scudo->memory, page);
	uint64_t start = ch_scudo_word(scudo, entry), size = ch_scudo_word(scudo, entry + 8);
	if (!mapping || !(mapping->access & CH_WRITE))
		return true;
	if (!start || ch_scudo_word(scudo, entry + IS_FREED) & 0xff) {
		scudo->calls.is_seen = true;
		return scudo->calls.threads.count && start != UINT64_MAX;
	}
	size = CH_MAX(size, 1);
	if (start - page >= pool->page || size > page + pool->page - start)
		return false;
	ch_blocks_add(&stretch->live, start, size);
	scudo->walk->allocator.overhead += pool->page - size;
	CH_PUSH(&scudo->walk->allocator.runs, (struct ch_heap_run){.extent = {page, page + pool->page},
	                                                           .kind = CH_RUN_LARGE,
	                                                           .arena = CH_NO_ARENA,
	                                                           .live = {1, size}});
	return true;
}

void ch_scudo_list_guarded(struct ch_scudo *scudo)
{
	struct ch_walk *walk = scudo->walk;
	struct ch_scan scan = {
	    .memory = scudo->memory,
	    .rest = {scudo->self.end, CH_MIN(scudo->self.end + REACH, scudo->variables.end)}};
	struct pool pool;
	do {
		if (!ch_scan_next(&scan))
			return;
	} while ((uint32_t)scan.value != MAGIC || !read_pool(scudo, scan.address, &pool));

	ch_ranges_add(&walk->allocator.managed, scan.address, scan.address + PAGE_SIZE);
	CH_PUSH(&walk->allocator.managed, pool.extent);
	if (pool.table)
		ch_ranges_add(&walk->allocator.managed, pool.table, pool.table + pool.slots * ENTRY_SIZE);
	struct ch_stretch stretch = {0};
	uint64_t lost = 0;
	for (uint64_t i = 0; i < pool.slots; i++)
		lost += !list_slot(scudo, &pool, i, &stretch);
	CH_PUSH(&walk->stretches, stretch);
	if (lost)
		ch_walk_report_structure(walk, pool.table,
		                         "GWP-ASan's table does not describe %" PRIu64
		                         " of the blocks in its pool at %#" PRIx64 "; they are left out",
		                         lost, pool.extent.start);
}
