#include "src/engine/type/text.h"

#include "src/engine/type/identify/judge.h"

enum {
	SMALLEST_BULK = 1 << 10,
	LARGEST_BULK = 256 << 10, // a larger block has fresh pages, as a rule
	SAMPLES = 32,
	MOST_OTHER_SAMPLES = SAMPLES / 4
};

static bool is_printable(uint8_t byte)
{
	return byte >= ' ' && byte <= '~';
}

static bool is_text(const uint8_t *bytes, unsigned size)
{
	for (unsigned i = 0; i < size; i++) {
		if (!is_printable(bytes[i]))
			return false;
	}
	return true;
}

static bool is_text_word(const uint8_t *bytes)
{
	const uint64_t word = ch_load(bytes, 8), ones = UINT64_MAX / 255;
	return !ch_has_byte_below(word, ' ') && !((word | (word + ones)) & ones << 7);
}

// Text that ends inside a word overwrites the low bytes of the pointer that lay there, and what is
// left tends to point into the middle of another block. A link after a key does that too, but it
// leads to the same offset that it has itself.
bool ch_is_end_of_text(const struct ch_scanner *scanner, struct ch_view word)
{
	// With 32 bits, an address can be all printable.
	if (scanner->word != 8 || !is_text(word.bytes - 4, 4))
		return false;
	for (const uint8_t *byte = word.bytes - 8; byte <= word.bytes; byte++) {
		if (*byte && !is_printable(*byte))
			return false;
	}
	uint64_t offset = ch_index_find(scanner->index, ch_load(word.bytes, 8)).offset;
	return offset && offset != word.address - scanner->source.extent.start;
}

static bool is_mostly_text(const uint8_t *bytes, uint64_t size)
{
	unsigned others = 0;
	for (uint64_t i = 0; i < SAMPLES && others <= MOST_OTHER_SAMPLES; i++)
		others += !is_text_word(bytes + size / 8 * i / SAMPLES * 8);
	return others <= MOST_OTHER_SAMPLES;
}

uint64_t ch_scan_bulk_text(struct ch_scanner *scanner, struct ch_slot_place *place,
                           struct ch_range range)
{
	uint64_t size = range.end - range.start, first = 0;
	if (scanner->word != 8 || size < SMALLEST_BULK || size > LARGEST_BULK || range.start % 8)
		return range.end;
	struct ch_view view = {range.start, ch_index_bytes(scanner->index, range.start, size)};
	if (!view.bytes || !is_mostly_text(view.bytes, size))
		return range.end;
	while (!is_text_word(view.bytes + first))
		first += 8;
	view = ch_view_at(view, first);
	uint64_t block_size = scanner->source.extent.end - scanner->source.extent.start;
	struct ch_sifting words = ch_sift(&scanner->sieve, view.address, view.bytes, size - first);
	for (uint64_t at; ch_sifting_next(&words, &at);) {
		// Buffers are chained, and the blocks of an arena point into each other.
		uint64_t value = ch_word_at(scanner, view, at);
		if (ch_index_find(scanner->index, value).size == block_size)
			ch_follow_word(scanner, place, view.address + at, value);
		else
			ch_scan_stale_words(scanner, place, ch_view_at(view, at), 8);
	}
	return view.address;
}
