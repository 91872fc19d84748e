// All arithmetic is on integers: floating point would raise the program's exception flags.
#include "src/recorder/sampler.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
	FRACTION_BITS = 30,
	LN_2 = 744261118, // with that many bits of fraction
	CHARGE_BITS = 4,
	CERTAIN = 32, // a block of this many intervals is as good as sure to be sampled
};

#define LONGEST_INTERVAL (UINT64_C(1) << 48)

CH_THREAD_LOCAL uint64_t ch_sampler_debt;
static CH_THREAD_LOCAL uint64_t random_state;

// SplitMix64.
static uint64_t next_random(void)
{
	uint64_t bits = random_state += UINT64_C(0x9e3779b97f4a7c15);
	bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
	return bits ^ bits >> 31;
}

// Exponentially distributed: -ln(u) intervals, for a uniform u. Squaring a number doubles its
// logarithm, which brings one more bit of that before the point.
static uint64_t draw_gap(uint64_t interval)
{
	uint64_t uniform = next_random() | 1;
	unsigned zeros = __builtin_clzll(uniform);
	uint64_t mantissa = uniform << zeros >> 32, fraction = 0; // in [1, 2), with 31 bits of fraction
	for (unsigned i = 0; i < FRACTION_BITS; i++) {
		mantissa = mantissa * mantissa >> 31;
		unsigned bit = mantissa >> 32;
		fraction = fraction << 1 | bit;
		mantissa >>= bit;
	}
	unsigned __int128 minus_log2 = ((uint64_t)(zeros + 1) << FRACTION_BITS) - fraction;
	return minus_log2 * LN_2 * interval >> 2 * FRACTION_BITS;
}

bool ch_sampler_takes(uint64_t size, uint64_t interval, uint64_t *charge)
{
	if (!random_state) {
		struct timespec now;
		clock_gettime(CLOCK_MONOTONIC, &now);
		random_state = (uintptr_t)&random_state << 16 ^ now.tv_sec << 30 ^ now.tv_nsec;
		random_state = next_random();
		ch_sampler_debt = -draw_gap(interval);
	}
	uint64_t gap = -ch_sampler_debt;
	ch_sampler_debt = -draw_gap(interval);
	// Rounded down, so that a site with many sizes needs few records.
	size |= 1;
	int dropped = 64 - __builtin_clzll(size) - CHARGE_BITS;
	*charge = dropped > 0 ? size >> dropped << dropped : size;
	if (*charge / CERTAIN >= interval)
		*charge = 0;
	return !*charge || gap < *charge;
}

extern long *__libc_stack_end; // NOLINT(bugprone-reserved-identifier)

uint64_t ch_sampler_interval(void)
{
	static const char prefix[] = "COREHEAP_SAMPLE=";
	// The first allocation can come before libc has set `environ`. Nor will getenv do: a program
	// such as bash has its own.
	char **entry = environ ? environ : (char **)(__libc_stack_end + *__libc_stack_end + 2);
	while (*entry && strncmp(*entry, prefix, strlen(prefix)) != 0)
		entry++;
	if (!*entry)
		return 0;
	uint64_t interval = 0;
	for (const char *digit = *entry + strlen(prefix); *digit; digit++) {
		if (*digit < '0' || *digit > '9')
			return 0;
		interval = interval * 10 + (*digit - '0');
		if (interval > LONGEST_INTERVAL)
			interval = LONGEST_INTERVAL;
	}
	return interval > 1 ? interval : 0;
}
