#include "base/cursor.h"
#include "src/engine/model/sieve.h"

#include <criterion/criterion.h>

#define MASK ((UINT64_C(1) << 47) - 1)

static uint64_t roll(uint64_t *seed)
{
	*seed = *seed * 6364136223846793005 + 1442695040888963407;
	return *seed ^ *seed >> 29;
}

// Mostly noise and zeros, with values at and around the ranges' ends, at any alignment.
static uint8_t *make_bytes(uint64_t *seed, const ch_ranges *heap, size_t size)
{
	uint8_t *bytes = ch_alloc(size, 1);
	for (size_t at = 0; at + 8 <= size; at += roll(seed) % 2 ? 8 - at % 8 : 1 + roll(seed) % 300) {
		struct ch_range range = heap->items[roll(seed) % heap->count];
		uint64_t values[] = {roll(seed),    range.start, range.start - 1,
		                     range.end - 1, range.end,   range.start | roll(seed) << 47};
		memcpy(bytes + at, &values[roll(seed) % CH_LENGTH(values)], 8);
	}
	return bytes;
}

static bool is_wanted(const ch_ranges *heap, const uint8_t *word, bool is_aligned)
{
	bool is_inside = is_aligned && ch_ranges_contain(heap, ch_load(word, 8) & MASK);
	for (int at = 1; !is_aligned && at < 8; at++)
		is_inside |= ch_ranges_contain(heap, ch_load(word + at, 8));
	return is_inside;
}

// The vector path on two threads gives what the portable one gives on one, and neither misses a
// pointer. Returns the number of words that were let through for nothing.
static size_t compare(const ch_ranges *heap, const uint8_t *bytes, size_t size, uint64_t address,
                      bool is_aligned)
{
	struct ch_sieve sieves[2];
	struct ch_sifting siftings[2];
	for (int i = 0; i < 2; i++) {
		ch_sieve_init(&sieves[i], heap, 8, MASK, 2 - i, i);
		siftings[i] = ch_sift_with(&sieves[i], is_aligned ? sieves[i].aligned : sieves[i].unaligned,
		                           address, bytes, size);
	}
	size_t wrong = 0, idle = 0;
	uint64_t at = -address % 8;
	for (bool more = true; more; at += 8) {
		uint64_t found[2] = {size, size};
		more = ch_sifting_next(&siftings[0], &found[0]);
		wrong += more != ch_sifting_next(&siftings[1], &found[1]) || found[0] != found[1];
		for (; at < found[0] && at + 8 <= size; at += 8)
			wrong += is_wanted(heap, bytes + at, is_aligned);
		wrong += more && at != found[0];
		idle += more && !is_wanted(heap, bytes + at, is_aligned);
	}
	cr_assert_eq(wrong, 0, "%zu bytes", size);
	return idle;
}

Test(sieve, misses_no_pointer_on_any_path)
{
	for (uint64_t round = 0, seed = 1; round < 200; round++) {
		ch_ranges heap = {0};
		for (uint64_t i = 0; i <= round % 7; i++) {
			uint64_t start = roll(&seed) & MASK >> (1 + roll(&seed) % 20);
			ch_ranges_add(&heap, start, start + 1 + roll(&seed) % (1 << 20));
		}
		ch_ranges_normalize(&heap);
		size_t size = round == 3 ? 9 << 20 : roll(&seed) % 3000;
		uint8_t *bytes = make_bytes(&seed, &heap, size + 8);
		size_t idle = compare(&heap, bytes, size, round % 2 ? 0 : roll(&seed), true);
		if (heap.count <= CH_SIEVE_RANGES && size > 8 * (CH_SIEVE_FEWEST + 1))
			cr_assert_eq(idle, 0);
		compare(&heap, bytes, size, roll(&seed), false);
		free(bytes);
		CH_ARRAY_RELEASE(&heap);
	}
}

Test(sieve, finds_pointers_in_every_round_of_a_huge_buffer)
{
	ch_ranges heap = {0};
	ch_ranges_add(&heap, 0x10000, 0x20000);
	struct ch_sieve sieve;
	ch_sieve_init(&sieve, &heap, 8, MASK, 3, false);
	const size_t places[] = {0, (8 << 20) - 1, 8 << 20, 9 << 20}, count = places[3] + 1;
	uint64_t *words = ch_alloc(count, sizeof(*words)), at;
	for (size_t i = 0; i < CH_LENGTH(places); i++)
		words[places[i]] = 0x10000;
	struct ch_sifting sifting = ch_sift(&sieve, 0, (const uint8_t *)words, 8 * count);
	for (size_t i = 0; i < CH_LENGTH(places); i++)
		cr_assert(ch_sifting_next(&sifting, &at) && at == 8 * places[i]);
	cr_assert_not(ch_sifting_next(&sifting, &at));
	free(words);
	CH_ARRAY_RELEASE(&heap);
}
