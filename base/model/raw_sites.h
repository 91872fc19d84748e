// Allocation stacks as a heap profile or the recorder holds them: addresses, with no names yet.
// Zero-initialised, there are none.
#pragma once

#include "base/array.h"
#include "base/model/blocks.h"
#include "base/model/process.h"

struct ch_raw_stack {
	size_t first, depth; // in `addresses`
	// Under sampling these are estimates of the whole, and no longer counts of samples.
	struct ch_tally in_use, allocated;
	double weight; // with `stack_of_block`, how many blocks each of its own stands for
};

struct ch_raw_sites {
	CH_ARRAY(uint64_t) addresses;         // return addresses; each stack has its innermost first
	CH_ARRAY(struct ch_raw_stack) stacks; // two may be equal
	bool has_allocated;                   // blocks that were freed since are counted too
	uint64_t sampling_period;             // the mean bytes between samples; 0 when all are recorded
	// For each live block of the heap, 1 + the index of its stack, or 0. NULL in a profile. Where
	// it is set, what is in use is measured from the blocks, and `in_use` is not read.
	uint32_t *stack_of_block;
	CH_ARRAY(struct ch_module) unloaded; // each has only a path and a start
};

// Copies the addresses. The result is valid until the next call.
struct ch_raw_stack *ch_raw_sites_add(struct ch_raw_sites *sites, const uint64_t *addresses,
                                      size_t depth);
// Another library may lie where an unloaded one did, so that one gets 4 GiB of addresses that no
// process has. Returns the first.
uint64_t ch_raw_sites_add_unloaded(struct ch_raw_sites *sites, const char *name);
// The unloaded library that the address stands for, or NULL.
const struct ch_module *ch_raw_sites_unloaded(const struct ch_raw_sites *sites, uint64_t address);
void ch_raw_sites_release(struct ch_raw_sites *sites);

#define CH_AUTO_RAW_SITES __attribute__((cleanup(ch_raw_sites_release))) struct ch_raw_sites

// How many blocks of this size one sample stands for, when the gaps between samples are drawn from
// an exponential distribution of bytes: 1 / (1 - exp(-size / period)).
double ch_sample_weight(double size, uint64_t period);
