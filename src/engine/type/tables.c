#include "src/engine/type/tables.h"

enum {
	LARGEST_STRUCT = 8192,
	FEWEST_ALIKE = 4,     // pointers to blocks of one size
	FEWEST_POINTERS = 12, // to blocks of any size
	LONGEST_ELEMENT = 16, // words
	FEWEST_REPEATS = 8
};

// Some word of every element is never a pointer.
static bool has_period(const uint16_t *places, unsigned count)
{
	for (unsigned period = 2; period <= LONGEST_ELEMENT && period * FEWEST_REPEATS <= count;
	     period++) {
		unsigned taken = 0;
		for (unsigned i = 0; i < count; i++)
			taken |= 1U << places[i] % period;
		if (taken != (1U << period) - 1)
			return true;
	}
	return false;
}

// The allocator's rounding may leave a word or two of anything.
static bool has_only_pointers(unsigned pointers, unsigned others)
{
	return others <= 1 + pointers / 8;
}

// This rules out most small structs without a look-up.
static bool may_be_table(const struct ch_scanner *scanner, const uint8_t *bytes, uint64_t size)
{
	unsigned pointers = 0, others = 0;
	for (uint64_t at = 0; at + scanner->word <= size && pointers < 2 * FEWEST_REPEATS;
	     at += scanner->word) {
		const uint64_t value = ch_load_word(bytes + at, scanner->word);
		const bool is_covered = ch_index_covers(scanner->index, value);
		pointers += is_covered;
		others += value && !is_covered;
	}
	return pointers == 2 * FEWEST_REPEATS ||
	       (pointers >= FEWEST_ALIKE && has_only_pointers(pointers, others));
}

bool ch_reads_as_table(const struct ch_scanner *scanner, const struct ch_hit *hit)
{
	unsigned word = scanner->word;
	if (hit->size < FEWEST_ALIKE * word)
		return false;
	const uint8_t *bytes =
	    hit->size <= LARGEST_STRUCT ? ch_index_bytes(scanner->index, hit->start, hit->size) : NULL;
	if (!bytes)
		return true;
	if (!may_be_table(scanner, bytes, hit->size))
		return false;
	uint16_t places[LARGEST_STRUCT / 4];
	unsigned pointers = 0, others = 0, alike = 0;
	uint64_t first_size = 0;
	for (unsigned i = 0; i < hit->size / word; i++) {
		uint64_t value = ch_load(bytes + (size_t)i * word, word);
		struct ch_hit target = ch_index_find(scanner->index, value);
		if (target.block == CH_NO_BLOCK) {
			others += value != 0;
			continue;
		}
		first_size = pointers ? first_size : target.size;
		alike += target.size == first_size;
		places[pointers++] = i;
	}
	return (has_only_pointers(pointers, others) &&
	        (pointers >= FEWEST_POINTERS || (alike == pointers && alike >= FEWEST_ALIKE))) ||
	       has_period(places, pointers);
}

bool ch_is_uniform_table(const struct ch_scanner *scanner, const struct ch_hit *hit)
{
	uint64_t size = CH_MIN(hit->size, LARGEST_STRUCT), offset = 0;
	const uint8_t *bytes = ch_index_bytes(scanner->index, hit->start, size);
	unsigned pointers = 0, changes = 0;
	for (uint64_t at = 0; bytes && at + scanner->word <= size && changes <= 2 * FEWEST_POINTERS;
	     at += scanner->word) {
		struct ch_hit target = ch_index_find(scanner->index, ch_load(bytes + at, scanner->word));
		if (target.block == CH_NO_BLOCK)
			continue;
		changes += pointers++ && target.offset != offset;
		offset = target.offset;
	}
	return offset && pointers >= FEWEST_POINTERS && FEWEST_REPEATS * changes <= pointers;
}
