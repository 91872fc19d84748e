// A heap lies in a few clusters that are far apart, such as above the program and below the
// libraries. Noise falls between those far more often than into them, so one range would not do.
#include "src/engine/model/sieve.h"

#include "base/cursor.h"
#include "base/parallel.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

// In groups. A round is 64 MiB, which makes starting its threads cheap.
enum {
	TASK = 2048,
	ROUND = 64 * TASK,
	FEWEST_SHARED = 4 * TASK
};

static uint64_t aligned_portable(const struct ch_sieve *sieve, const uint8_t *bytes, unsigned count)
{
	uint64_t bits = 0;
	for (unsigned i = 0; i < count; i++) {
		uint64_t value = ch_load(bytes + i * sieve->word, sieve->word) & sieve->mask;
		bool is_inside = false;
		for (unsigned r = 0; r < CH_SIEVE_RANGES; r++)
			is_inside |= value - sieve->ranges[r].start < sieve->ranges[r].size;
		bits |= (uint64_t)is_inside << i;
	}
	return bits;
}

static uint64_t unaligned_portable(const struct ch_sieve *sieve, const uint8_t *bytes,
                                   unsigned count)
{
	uint64_t bits = 0;
	for (unsigned i = 0; i < count; i++, bytes += sieve->word) {
		bool is_inside = false;
		for (unsigned at = 1; at < sieve->word; at++)
			is_inside |= ch_load(bytes + at, sieve->word) - sieve->whole.start < sieve->whole.size;
		bits |= (uint64_t)is_inside << i;
	}
	return bits;
}

#ifdef __x86_64__
#define AVX2 __attribute__((target("avx2")))

// AVX2 compares only signed numbers, so both sides are moved by half the range.
AVX2 static inline __m256i inside(__m256i values, uint64_t start, uint64_t size)
{
	const uint64_t half = UINT64_C(1) << 63;
	return _mm256_cmpgt_epi64(_mm256_set1_epi64x(size + half),
	                          _mm256_sub_epi64(values, _mm256_set1_epi64x(start + half)));
}

AVX2 static inline uint64_t lanes(__m256i results)
{
	return _mm256_movemask_pd(_mm256_castsi256_pd(results));
}

AVX2 static uint64_t aligned_avx2(const struct ch_sieve *sieve, const uint8_t *bytes,
                                  unsigned count)
{
	uint64_t bits = 0;
	unsigned i = 0;
	for (; i + 4 <= count; i += 4, bytes += 32) {
		__builtin_prefetch(bytes + 2048);
		__m256i values = _mm256_loadu_si256((const void *)bytes) & _mm256_set1_epi64x(sieve->mask);
		__m256i any = _mm256_setzero_si256();
#pragma GCC unroll 4
		for (unsigned r = 0; r < CH_SIEVE_RANGES; r++)
			any |= inside(values, sieve->ranges[r].start, sieve->ranges[r].size);
		bits |= lanes(any) << i;
	}
	return i < count ? bits | aligned_portable(sieve, bytes, count - i) << i : bits;
}

AVX2 static uint64_t unaligned_avx2(const struct ch_sieve *sieve, const uint8_t *bytes,
                                    unsigned count)
{
	uint64_t bits = 0;
	unsigned i = 0;
	for (; i + 4 <= count; i += 4, bytes += 32) {
		__builtin_prefetch(bytes + 2048);
		__m256i any = _mm256_setzero_si256();
#pragma GCC unroll 7
		for (unsigned at = 1; at < 8; at++)
			any |= inside(_mm256_loadu_si256((const void *)(bytes + at)), sieve->whole.start,
			              sieve->whole.size);
		bits |= lanes(any) << i;
	}
	return i < count ? bits | unaligned_portable(sieve, bytes, count - i) << i : bits;
}
#endif

// The start of the heap's range that follows the widest gap inside the clusters so far, or 0.
static size_t widest_gap(const ch_ranges *heap, const size_t *cuts, size_t cut_count)
{
	size_t best = 0;
	uint64_t widest = 0;
	for (size_t i = 1; i < heap->count; i++) {
		uint64_t gap = heap->items[i].start - heap->items[i - 1].end;
		for (size_t c = 0; c < cut_count; c++)
			gap = cuts[c] == i ? 0 : gap;
		if (gap > widest) {
			widest = gap;
			best = i;
		}
	}
	return best;
}

void ch_sieve_init(struct ch_sieve *sieve, const ch_ranges *heap, unsigned word, uint64_t mask,
                   unsigned jobs, bool is_portable)
{
	*sieve = (struct ch_sieve){.word = word,
	                           .jobs = jobs,
	                           .mask = mask,
	                           .aligned = aligned_portable,
	                           .unaligned = unaligned_portable};
#ifdef __x86_64__
	if (!is_portable && word == 8 && __builtin_cpu_supports("avx2")) {
		sieve->aligned = aligned_avx2;
		sieve->unaligned = unaligned_avx2;
	}
#else
	(void)is_portable;
#endif
	if (!heap->count)
		return;
	sieve->whole.start = heap->items[0].start;
	sieve->whole.size = heap->items[heap->count - 1].end - sieve->whole.start;
	size_t cuts[CH_SIEVE_RANGES] = {0};
	for (size_t c = 1; c < CH_SIEVE_RANGES; c++)
		cuts[c] = widest_gap(heap, cuts, c);
	for (size_t c = 0; c < CH_SIEVE_RANGES; c++) {
		size_t next = heap->count;
		for (size_t other = 0; other < CH_SIEVE_RANGES; other++)
			next = cuts[other] > cuts[c] ? CH_MIN(next, cuts[other]) : next;
		sieve->ranges[c].start = heap->items[cuts[c]].start;
		sieve->ranges[c].size = heap->items[next - 1].end - sieve->ranges[c].start;
	}
}

static uint64_t test_group(const struct ch_sifting *sifting, uint64_t first)
{
	const uint8_t *bytes = sifting->bytes + sifting->skip + first * sifting->sieve->word;
	return sifting->test(sifting->sieve, bytes, CH_MIN(sifting->count - first, CH_SIEVE_GROUP));
}

static void test_ahead(void *context, size_t task)
{
	const struct ch_sifting *sifting = context;
	for (size_t group = task * TASK; group < (task + 1) * TASK; group++) {
		uint64_t first = sifting->done + group * CH_SIEVE_GROUP;
		if (first < sifting->count)
			sifting->ahead[group] = test_group(sifting, first);
	}
}

static uint64_t next_group(struct ch_sifting *sifting)
{
	if (!sifting->ahead)
		return test_group(sifting, sifting->done);
	size_t group = sifting->done / CH_SIEVE_GROUP % ROUND;
	uint64_t tasks_left = (sifting->count - sifting->done) / CH_SIEVE_GROUP / TASK + 1;
	if (!group)
		ch_parallel_for(sifting->sieve->jobs, CH_MIN(tasks_left, ROUND / TASK), test_ahead,
		                sifting);
	return sifting->ahead[group];
}

bool ch_sifting_refill(struct ch_sifting *sifting)
{
	if (!sifting->done && sifting->sieve->jobs > 1 &&
	    sifting->count >= FEWEST_SHARED * CH_SIEVE_GROUP)
		sifting->ahead = ch_realloc(NULL, ROUND, sizeof(*sifting->ahead));
	while (!sifting->bits && sifting->done < sifting->count) {
		sifting->first = sifting->done;
		sifting->bits = next_group(sifting);
		sifting->done = CH_MIN(sifting->done + CH_SIEVE_GROUP, sifting->count);
	}
	if (sifting->done == sifting->count)
		free(CH_MOVE(sifting->ahead));
	return sifting->bits;
}
