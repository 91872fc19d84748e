// Chooses the allocations to record. Each byte has the same chance of being a sample, whatever
// came before it, so no rhythm in the program can bias the estimates.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CH_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

// The bytes before the next sample, negated: thread-locals are roots, and a small number could
// pass for an address in the heap. Always 0 when everything is recorded.
extern CH_THREAD_LOCAL uint64_t ch_sampler_debt;

// True if the allocation is no sample. If false, ask ch_sampler_takes.
static inline bool ch_sampler_passes(uint64_t size)
{
	uint64_t charge = size | 1; // an empty block needs a chance too
	if (__builtin_expect(charge > -ch_sampler_debt, 0))
		return false;
	ch_sampler_debt += charge;
	return true;
}

// True if the allocation is to be recorded, with the charge for its ch_recorded_stack.
bool ch_sampler_takes(uint64_t size, uint64_t interval, uint64_t *charge);

// The value of COREHEAP_SAMPLE, or 0 unless that is a plain number.
uint64_t ch_sampler_interval(void);
