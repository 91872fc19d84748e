#include "src/analysis/types/headers.h"

#include "src/analysis/types/identity.h"
#include "src/analysis/types/judge.h"

enum {
	LONGEST_TEXT_HEADER = 32
};

uint64_t ch_cookie_count(struct ch_typer *typer, const struct ch_hit *hit, const uint8_t *bytes,
                         uint64_t start, uint64_t size)
{
	if (start < typer->word || start > CH_LONGEST_HEADER || start % typer->word || !size)
		return 0;
	uint64_t count = ch_load(bytes + start - typer->word, typer->word);
	bool fits = count <= hit->size / size &&
	            ch_index_fit(typer->index, hit, start + count * size) >= CH_FIT_RARE;
	return fits ? count : 0;
}

uint64_t ch_stated_size(struct ch_typer *typer, const struct ch_hit *hit, const uint8_t *bytes,
                        uint64_t header)
{
	unsigned word = typer->word;
	for (uint64_t at = 0; at + word <= header && header < hit->size; at += word) {
		uint64_t stated = ch_load(bytes + at, word);
		uint64_t readings[] = {stated, __builtin_bswap64(stated) >> (64 - 8 * word)};
		for (size_t i = 0; i < CH_LENGTH(readings); i++) {
			uint64_t size = readings[i];
			if (size && size <= hit->size - header &&
			    (ch_index_fit(typer->index, hit, header + size) >= CH_FIT_RARE ||
			     ch_index_fit(typer->index, hit, header + size + word) >= CH_FIT_RARE))
				return size;
		}
	}
	return 0;
}

static uint64_t stated_count(const struct ch_sighting *seen, uint64_t header)
{
	const struct ch_hit *hit = seen->hit;
	uint64_t size = seen->facts->size;
	if (!size || header < 8 || header > 4 * seen->typer->word || header % 8)
		return 0;
	unsigned width = header == 8 ? 4 : seen->typer->word;
	uint64_t first = ch_load(seen->bytes, width), second = ch_load(seen->bytes + width, width);
	uint64_t capacity = CH_MAX(first, second);
	bool fits = capacity >= 4 && capacity <= hit->size / size &&
	            ch_index_fit(seen->typer->index, hit, header + capacity * size) == CH_FIT_EXACT;
	// stb_ds has a header of four words, and its length comes first.
	return !fits ? 0 : header == 4 * seen->typer->word && first ? first : capacity;
}

uint64_t ch_stretchy_count(const struct ch_sighting *seen)
{
	uint64_t offset = seen->hit->offset, longest = 4 * seen->typer->word;
	if (!offset || seen->facts->links_itself)
		return 0;
	uint64_t count = stated_count(seen, offset);
	if (count || offset != longest + seen->facts->size)
		return count;
	// A map of stb_ds keeps its default value before the first element.
	count = stated_count(seen, longest);
	return count > 1 ? count - 1 : count;
}

static bool states_length(const uint8_t *header, uint64_t size, uint64_t length)
{
	unsigned width = length < 255 ? 1 : length < 65535 ? 2 : 4;
	for (uint64_t at = 0; at + width <= size; at++) {
		// With or without the terminator.
		if (ch_load(header + at, width) - length <= 1)
			return true;
	}
	return false;
}

struct ch_identity ch_identify_text_after_header(const struct ch_sighting *seen)
{
	struct ch_typer *typer = seen->typer;
	uint64_t header = seen->hit->offset, size = seen->hit->size;
	if (header > LONGEST_TEXT_HEADER)
		return CH_UNKNOWN;
	uint64_t length = ch_text_length(seen->bytes + header, size - header);
	// The shortest sds string has one byte, with its length above three bits that are zero.
	bool is_tiny = header == 1 && seen->bytes[0] == length << 3 &&
	               ch_index_fit(typer->index, seen->hit, length + 2) >= CH_FIT_RARE;
	if (!length || (!is_tiny && (ch_text_length(seen->bytes, size) > header ||
	                             !states_length(seen->bytes, header, length))))
		return CH_UNKNOWN;
	if (!typer->has_array_ended)
		typer->array_ended = ch_symbols_array_ended_types(typer->symbols);
	typer->has_array_ended = true;
	const struct ch_type *found = NULL;
	for (size_t i = 0; i < typer->array_ended.count; i++) {
		const struct ch_type *type = typer->array_ended.items[i];
		struct ch_field tail = type->size <= size && type->size - header < 8
		                           ? ch_type_last_array(type)
		                           : (struct ch_field){0};
		if (!tail.type || tail.offset != header || tail.type->count > 1 ||
		    !ch_type_is_bytes(tail.type) || !ch_is_plausible(typer, type, seen->bytes))
			continue;
		if (found)
			return CH_UNKNOWN;
		found = type;
	}
	return found ? ch_identity_object(typer, found, 0, CH_EVIDENCE_DECLARED)
	             : ch_identity_array(typer, seen->target, header, size - header,
	                                 CH_EVIDENCE_DECLARED);
}
