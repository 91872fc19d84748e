// Passes over the words that cannot point into the heap, many at a time. What comes through is only
// a candidate, for the index to judge.
#pragma once

#include "base/ranges.h"

enum {
	CH_SIEVE_RANGES = 4,
	CH_SIEVE_GROUP = 64,
	CH_SIEVE_FEWEST = 16 // words that are worth sifting
};

struct ch_sieve;

// A bit for each of up to CH_SIEVE_GROUP words.
typedef uint64_t ch_sieve_test(const struct ch_sieve *sieve, const uint8_t *bytes, unsigned count);

struct ch_sieve {
	unsigned word, jobs;
	uint64_t mask; // of the bits that an address has
	struct {
		uint64_t start, size;
	} ranges[CH_SIEVE_RANGES], whole;
	ch_sieve_test *aligned;   // the masked word lies in one of the ranges
	ch_sieve_test *unaligned; // one that starts inside it lies in the whole; reads one word further
};

// `heap` is normalized. `is_portable` leaves the CPU's vector instructions unused.
void ch_sieve_init(struct ch_sieve *sieve, const ch_ranges *heap, unsigned word, uint64_t mask,
                   unsigned jobs, bool is_portable);

// One pass over some bytes. It must be taken to its end.
struct ch_sifting {
	const struct ch_sieve *sieve;
	ch_sieve_test *test;
	const uint8_t *bytes;
	uint64_t skip;        // the bytes before the first aligned word
	uint64_t done, count; // words
	uint64_t first, bits; // the group that is being given out
	uint64_t *ahead;      // the groups of one round, when threads share the work
};

bool ch_sifting_refill(struct ch_sifting *sifting);

static inline struct ch_sifting ch_sift_with(const struct ch_sieve *sieve, ch_sieve_test *test,
                                             uint64_t address, const uint8_t *bytes, uint64_t size)
{
	uint64_t skip = -address & (sieve->word - 1);
	uint64_t count = size < skip ? 0 : (size - skip) >> (sieve->word == 8 ? 3 : 2);
	bool is_short = count < CH_SIEVE_FEWEST;
	return (struct ch_sifting){
	    sieve, test, bytes, skip, is_short ? count : 0, count, 0, is_short ? (1U << count) - 1 : 0,
	    NULL};
}

// Finds the aligned words that may be pointers.
static inline struct ch_sifting ch_sift(const struct ch_sieve *sieve, uint64_t address,
                                        const uint8_t *bytes, uint64_t size)
{
	return ch_sift_with(sieve, sieve->aligned, address, bytes, size);
}

// Gives the offset of the next such word, or false.
static inline bool ch_sifting_next(struct ch_sifting *sifting, uint64_t *offset)
{
	if (!sifting->bits && (sifting->done == sifting->count || !ch_sifting_refill(sifting)))
		return false;
	*offset =
	    sifting->skip + (sifting->first + __builtin_ctzll(sifting->bits)) * sifting->sieve->word;
	sifting->bits &= sifting->bits - 1;
	return true;
}
