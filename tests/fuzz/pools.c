// Walks the pools of a patched core, and checks what base/model/pools.h promises.
#include "heapwalk/pools/pools.h"

#include "heapwalk/heapwalk.h"
#include "tests/fuzz/common/patched.h"
#include "tests/fuzz/input.h"

// There are no binaries, so their constants read as zeros, or as short names if read by the byte.
static bool read_memory(void *context, uint64_t address, size_t size, void *out)
{
	const struct ch_process *process = context;
	if (ch_memory_read(&process->memory, address, size, out))
		return true;
	memset(out, size == 1 && address % 16 != 15 ? 'a' + address % 16 : 0, size);
	return ch_process_module(process, address) != NULL;
}

static bool is_apart(struct ch_range a, struct ch_range b)
{
	return a.end <= b.start || b.end <= a.start;
}

static void check_part(struct ch_range part, struct ch_range extent)
{
	REQUIRE(!part.end || (part.start >= extent.start && part.start < part.end &&
	                      part.end <= extent.end && part.start % 8 == 0));
}

static void check_extent(const struct ch_heap *heap, struct ch_range extent)
{
	ch_block block = ch_blocks_search(&heap->live, extent.start);
	if (block != CH_NO_BLOCK) {
		REQUIRE(heap->live.address[block] == extent.start);
		REQUIRE(ch_blocks_size(&heap->live, block) == extent.end - extent.start);
		return;
	}
	CH_FOR_EACH (allocator, &heap->allocators)
		REQUIRE(!ch_ranges_overlap(&allocator->managed, extent.start, extent.end));
}

static void check_pools(const struct ch_heap *heap, const struct ch_pools *pools)
{
	const struct ch_blocks *objects = &pools->objects;
	uint64_t covered = 0;
	size_t next = 0;
	CH_FOR_EACH (slab, &pools->slabs) {
		REQUIRE(slab->extent.start >= covered && slab->extent.start < slab->extent.end);
		REQUIRE(slab->pool < pools->pools.count && *pools->pools.items[slab->pool].name);
		check_extent(heap, slab->extent);
		check_part(slab->head, slab->extent);
		check_part(slab->unlisted, slab->extent);
		REQUIRE(is_apart(slab->head, slab->unlisted));
		struct ch_range rest = slab->extent;
		for (; next < objects->count && objects->address[next] < rest.end; next++) {
			struct ch_range object = {objects->address[next],
			                          objects->address[next] + ch_blocks_size(objects, next)};
			check_part(object, rest);
			REQUIRE(is_apart(object, slab->head) && is_apart(object, slab->unlisted));
			rest.start = object.end;
		}
		covered = slab->extent.end;
	}
	REQUIRE(next == objects->count);
	covered = 0;
	CH_FOR_EACH (row, &pools->stated) {
		REQUIRE(row->address > covered && ch_blocks_search(objects, row->address) != CH_NO_BLOCK);
		REQUIRE(!row->parent || ch_blocks_search(objects, row->parent) != CH_NO_BLOCK);
		covered = row->address;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	const struct ch_process *process = fuzz_patched_process(bytes, size);
	CH_AUTO(ch_heap) *heap = NULL;
	if (!succeeded(ch_heapwalk(process, &(struct ch_heapwalk_options){.jobs = 1}, &heap)))
		return 0;
	const struct ch_pool_symbols symbols = {.context = (void *)process, .read = read_memory};
	struct ch_pools pools;
	ch_warnings warnings = {0};
	ch_pools_walk(process, heap, &symbols, &pools, &warnings);
	check_pools(heap, &pools);
	// With no patch, the core must be one that the target is meant for.
	REQUIRE(size > 1 || (pools.slabs.count && !warnings.count));
	ch_pools_release(&pools);
	ch_warnings_release(&warnings);
	return 0;
}
