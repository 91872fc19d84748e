// The allocation stacks that an allocator keeps for a sample of its live blocks.
#pragma once

#include "base/model/raw_sites.h"

struct ch_sampled_block {
	uint64_t address;
	uint32_t stack; // 1 + its index in `sites`
};

// Zero-initialised, there are none.
struct ch_samples {
	struct ch_raw_sites sites; // the walker sets the sampling period
	CH_ARRAY(struct ch_sampled_block) blocks;
};

// `weight` is how many blocks this one stands for. The stack has its innermost frame first.
void ch_samples_add(struct ch_samples *samples, uint64_t block, const uint64_t *stack, size_t depth,
                    double weight);
// Sets `sites.stack_of_block` for this table, once it is final. False if no block has a stack.
bool ch_samples_assign(struct ch_samples *samples, const struct ch_blocks *live);
void ch_samples_release(struct ch_samples *samples);

#define CH_AUTO_SAMPLES __attribute__((cleanup(ch_samples_release))) struct ch_samples
