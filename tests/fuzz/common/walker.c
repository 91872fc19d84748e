#include "heapwalk/heapwalk.h"
#include "tests/fuzz/common/patched.h"
#include "tests/fuzz/input.h"

// Live and free blocks together are in order and disjoint.
static void check_blocks(const struct ch_heap *heap)
{
	uint64_t covered = 0;
	for (size_t live = 0, freed = 0; live < heap->live.count || freed < heap->free.count;) {
		bool is_live =
		    freed == heap->free.count ||
		    (live < heap->live.count && heap->live.address[live] < heap->free.address[freed]);
		const struct ch_blocks *blocks = is_live ? &heap->live : &heap->free;
		ch_block block = is_live ? live++ : freed++;
		REQUIRE(blocks->address[block] >= covered);
		covered = blocks->address[block] + ch_blocks_size(blocks, block);
		REQUIRE(covered >= blocks->address[block]);
	}
}

static void check_allocators(const struct ch_heap *heap)
{
	uint64_t live = 0;
	CH_FOR_EACH (allocator, &heap->allocators) {
		live += allocator->live.count;
		// A total with its top bit set has gone below zero.
		REQUIRE((int64_t)(allocator->live.bytes | allocator->cached.bytes | allocator->free.bytes |
		                  allocator->overhead) >= 0);
	}
	REQUIRE(live == heap->live.count);
	REQUIRE(!heap->partial || heap->warnings.count);
}

static bool has_allocator(const struct ch_heap *heap, const char *name)
{
	CH_FOR_EACH (allocator, &heap->allocators) {
		if (strcmp(allocator->name, name) == 0)
			return true;
	}
	return false;
}

int fuzz_walker(const char *allocator, const uint8_t *bytes, size_t size)
{
	const struct ch_heapwalk_options options = {.jobs = 1,
	                                            .keeps_doubtful = size && bytes[0] >= 128};
	CH_AUTO(ch_heap) *heap = NULL;
	if (!succeeded(ch_heapwalk(fuzz_patched_process(bytes, size), &options, &heap)))
		return 0;
	check_blocks(heap);
	check_allocators(heap);
	// With no patch, the core must be one that the target is meant for.
	REQUIRE(size > 1 || (has_allocator(heap, allocator) && !heap->partial));
	return 0;
}
