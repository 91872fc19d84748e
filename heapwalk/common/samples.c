#include "heapwalk/common/samples.h"

void ch_samples_add(struct ch_samples *samples, uint64_t block, const uint64_t *stack, size_t depth,
                    double weight)
{
	ch_raw_sites_add(&samples->sites, stack, depth)->weight = weight;
	CH_PUSH(&samples->blocks, (struct ch_sampled_block){block, samples->sites.stacks.count});
}

bool ch_samples_assign(struct ch_samples *samples, const struct ch_blocks *live)
{
	struct ch_raw_sites *sites = &samples->sites;
	CH_FOR_EACH (sample, &samples->blocks) {
		ch_block block = ch_blocks_search(live, sample->address);
		if (block == CH_NO_BLOCK)
			continue;
		if (!sites->stack_of_block)
			sites->stack_of_block = ch_alloc_column(live->count, sizeof(*sites->stack_of_block));
		sites->stack_of_block[block] = sample->stack;
	}
	return sites->stack_of_block;
}

void ch_samples_release(struct ch_samples *samples)
{
	ch_raw_sites_release(&samples->sites);
	CH_ARRAY_RELEASE(&samples->blocks);
}
