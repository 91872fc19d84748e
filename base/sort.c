// A radix sort from the lowest digit, which passes over the digits that all keys share.
#include "base/sort.h"

#include "base/alloc.h"
#include "base/cursor.h"

enum {
	DIGIT_BITS = 8,
	DIGITS = 1 << DIGIT_BITS
};

struct entry {
	uint64_t key;
	size_t index;
};

static void distribute(const struct entry *from, size_t count, unsigned shift, struct entry *to)
{
	size_t places[DIGITS + 1] = {0};
	for (size_t i = 0; i < count; i++)
		places[(from[i].key >> shift) % DIGITS + 1]++;
	for (size_t digit = 1; digit < DIGITS; digit++)
		places[digit] += places[digit - 1];
	for (size_t i = 0; i < count; i++)
		to[places[(from[i].key >> shift) % DIGITS]++] = from[i];
}

void ch_sort_by_key(void *items, size_t count, size_t size, size_t key_offset)
{
	if (count < 2)
		return;
	CH_AUTO_FREE struct entry *both = ch_realloc(NULL, count, 2 * sizeof(*both));
	struct entry *entries = both, *spare = both + count;
	uint64_t differing = 0;
	bool is_sorted = true;
	for (size_t i = 0; i < count; i++) {
		entries[i] = (struct entry){ch_load((char *)items + i * size + key_offset, 8), i};
		differing |= entries[i].key ^ entries[0].key;
		is_sorted &= !i || entries[i - 1].key <= entries[i].key;
	}
	if (is_sorted)
		return;
	for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
		if ((differing >> shift) % DIGITS == 0)
			continue;
		distribute(entries, count, shift, spare);
		struct entry *sorted = spare;
		spare = entries;
		entries = sorted;
	}
	CH_AUTO_FREE char *copy = memcpy(ch_realloc(NULL, count, size), items, count * size);
	for (size_t i = 0; i < count; i++)
		memcpy((char *)items + i * size, copy + entries[i].index * size, size);
}
