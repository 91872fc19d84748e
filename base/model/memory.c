#include "base/model/memory.h"

#include <sys/mman.h>

static int by_start(const void *left, const void *right)
{
	const struct ch_segment *a = left, *b = right;
	return a->start != b->start ? CH_COMPARE(a->start, b->start)
	                            : CH_COMPARE(b->present, a->present);
}

static void drop_front(struct ch_segment *segment, uint64_t size)
{
	uint64_t present = CH_MIN(size, segment->present);
	segment->start += size;
	segment->file_offset += size;
	segment->bytes = present < segment->present ? segment->bytes + present : NULL;
	segment->present -= present;
	segment->lost -= CH_MIN(size - present, segment->lost);
}

enum {
	FEWEST_GUESSED = 8 // segments
};

// Most look-ups are for pointers, which lead to writable memory that the dump holds.
static void make_guesses(struct ch_memory *memory)
{
	free(CH_MOVE(memory->guesses));
	if (memory->segments.count < FEWEST_GUESSED)
		return;
	memory->guesses = ch_alloc(CH_GUESSES, sizeof(*memory->guesses));
	size_t steps = 0;
	for (size_t i = memory->segments.count; i-- > 0;) {
		const struct ch_segment *segment = &memory->segments.items[i];
		if (!(segment->access & CH_WRITE) || !segment->present)
			continue;
		uint64_t last = (segment->start + segment->present - 1) >> CH_GUESS_SHIFT;
		for (uint64_t at = segment->start >> CH_GUESS_SHIFT; at <= last && steps < 64 * CH_GUESSES;
		     at++, steps++)
			memory->guesses[ch_guess_for(at << CH_GUESS_SHIFT)] = i;
	}
}

bool ch_memory_finish(struct ch_memory *memory)
{
	CH_SORT(&memory->segments, by_start);
	size_t kept = 0;
	uint64_t covered = 0;
	bool disjoint = true;
	CH_FOR_EACH (segment, &memory->segments) {
		disjoint &= segment->start >= covered;
		if (segment->end <= covered || segment->end <= segment->start)
			continue;
		if (segment->start < covered)
			drop_front(segment, covered - segment->start);
		covered = segment->end;
		memory->segments.items[kept++] = *segment;
	}
	memory->segments.count = kept;
	ch_ranges_normalize(&memory->zeros);
	make_guesses(memory);
	return disjoint;
}

void ch_memory_release(struct ch_memory *memory)
{
	CH_ARRAY_RELEASE(&memory->segments);
	free(CH_MOVE(memory->guesses));
	CH_ARRAY_RELEASE(&memory->zeros);
	CH_FOR_EACH (run, &memory->joined)
		munmap((void *)run->bytes, run->size);
	CH_ARRAY_RELEASE(&memory->joined);
}

bool ch_memory_drop_null_page(struct ch_memory *memory)
{
	bool is_harmless = true;
	CH_FOR_EACH (segment, &memory->segments) {
		if (segment->start > CH_LOWEST_ADDRESS)
			break;
		uint64_t size = CH_MIN(segment->end, CH_LOWEST_ADDRESS) - segment->start;
		// Wine reserves the page, and the personality MMAP_PAGE_ZERO fills it with zeros.
		is_harmless &= !size || !(segment->access & CH_WRITE);
		for (uint64_t at = 0; at < CH_MIN(size, segment->present); at++)
			is_harmless &= !segment->bytes[at];
		drop_front(segment, size);
		segment->is_continuation = false;
	}
	ch_memory_finish(memory);
	return is_harmless;
}

bool ch_memory_is_addressable(const struct ch_memory *memory, uint64_t start, uint64_t size)
{
	// Ends stay clear of the top of the address space, so that rounding one up cannot wrap.
	uint64_t top = memory->word_size == 4 ? 1ULL << 32 : UINT64_MAX - (1 << 20);
	return start <= top && size <= top - start;
}

// The index of the first segment that ends after the address.
static size_t first_after(const struct ch_memory *memory, uint64_t address)
{
	const struct ch_segment *guess = ch_memory_guess(memory, address);
	if (guess)
		return guess - memory->segments.items;
	size_t low = 0, high = memory->segments.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (memory->segments.items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct ch_segment *ch_memory_segment_after(const struct ch_memory *memory, uint64_t address)
{
	size_t at = first_after(memory, address);
	return at < memory->segments.count ? &memory->segments.items[at] : NULL;
}

const struct ch_segment *ch_memory_segment(const struct ch_memory *memory, uint64_t address)
{
	const struct ch_segment *segment = ch_memory_segment_after(memory, address);
	return segment && segment->start <= address ? segment : NULL;
}

// The bytes from the address to the end of what its segment holds.
static const uint8_t *rest_of_segment(const struct ch_memory *memory, uint64_t address,
                                      uint64_t *size)
{
	const struct ch_segment *segment = ch_memory_segment(memory, address);
	if (!segment || address - segment->start >= segment->present)
		return NULL;
	*size = segment->present - (address - segment->start);
	return segment->bytes + (address - segment->start);
}

const uint8_t *ch_memory_search_bytes(const struct ch_memory *memory, uint64_t address,
                                      uint64_t size)
{
	uint64_t have, more;
	const uint8_t *bytes = rest_of_segment(memory, address, &have);
	if (!bytes)
		return NULL;
	for (; have < size; have += more) {
		const uint8_t *next = rest_of_segment(memory, address + have, &more);
		if (!next || next != bytes + have)
			return NULL;
	}
	return bytes;
}

bool ch_memory_read(const struct ch_memory *memory, uint64_t address, size_t size, void *out)
{
	for (uint64_t done = 0, have; done < size; done += have) {
		const uint8_t *bytes = rest_of_segment(memory, address + done, &have);
		if (!bytes)
			return false;
		memcpy((uint8_t *)out + done, bytes, CH_MIN(have, size - done));
	}
	return true;
}

bool ch_memory_word(const struct ch_memory *memory, uint64_t address, uint64_t *word)
{
	*word = 0;
	return ch_memory_read(memory, address, memory->word_size, word);
}

char *ch_memory_string(const struct ch_memory *memory, uint64_t address, size_t most)
{
	for (uint64_t length = 0, have; length < most; length += have) {
		const uint8_t *bytes = rest_of_segment(memory, address + length, &have);
		if (!bytes)
			return NULL;
		const uint8_t *end = memchr(bytes, 0, CH_MIN(have, most - length));
		if (end) {
			size_t size = length + (end - bytes) + 1;
			char *string = ch_alloc(size, 1);
			ch_memory_read(memory, address, size, string);
			return string;
		}
	}
	return NULL;
}

bool ch_memory_next_run(const struct ch_memory *memory, struct ch_range *rest, struct ch_run *run)
{
	for (size_t at = first_after(memory, rest->start); at < memory->segments.count; at++) {
		const struct ch_segment *segment = &memory->segments.items[at];
		if (segment->start >= rest->end)
			break;
		struct ch_range held = {CH_MAX(segment->start, rest->start),
		                        CH_MIN(segment->start + segment->present, rest->end)};
		struct ch_range data;
		if (ch_ranges_next_gap(&memory->zeros, &held, &data)) {
			*run = (struct ch_run){data.start, data.end - data.start,
			                       segment->bytes + (data.start - segment->start)};
			rest->start = data.end;
			return true;
		}
	}
	rest->start = rest->end;
	return false;
}
