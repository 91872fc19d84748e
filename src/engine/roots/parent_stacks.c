// The stacks and thread-locals of the parent's other threads are still there in a forked child.
// Their stack pointers are not known, so the whole of each stack counts, after every other root.
#include "src/engine/roots/roots.h"

void ch_parent_stacks_find(const struct ch_process *process, const struct ch_blocks *blocks,
                           const struct ch_roots *roots, ch_descriptors *threads, ch_ranges *stacks)
{
	// A descriptor lies at the end of what was asked for, which a size class exceeds by under a
	// quarter.
	ch_ranges ends = {0};
	for (ch_block block = 0; block < blocks->count; block++) {
		uint64_t size = ch_blocks_size(blocks, block), end = blocks->address[block] + size;
		if (size >= CH_SMALLEST_STACK)
			ch_ranges_add(&ends, end - size / 4 - CH_DESCRIPTOR_SIZE, end);
	}
	ch_find_parent_threads(process, &roots->memory, threads);
	ch_find_parent_threads(process, &ends, threads);
	CH_ARRAY_RELEASE(&ends);
	CH_FOR_EACH (thread, threads) {
		struct ch_range stack;
		if (ch_descriptor_stack(process, thread->address, &stack))
			CH_PUSH(stacks, stack);
	}
	ch_ranges_normalize(stacks);
}
