// Small blocks are searched many at a time, since starting a search costs more than one of them.
#include "src/query/find.h"

#include "base/units.h"
#include "base/user_error.h"

#include <ctype.h>

enum {
	WINDOW = 256 << 10, // it stays in the cache from one encoding to the next
	MOST_NEEDLES = 2,
};

struct needle {
	struct ch_text bytes;
	unsigned width; // of a code unit; 0 unless it is text
};

struct hit {
	uint64_t address; // 0 for none
	unsigned width;
};

struct search {
	const struct ch_memory *memory;
	const struct ch_blocks *blocks;
	struct needle needles[MOST_NEEDLES];
	size_t needle_count;
	CH_ARRAY(struct hit) hits; // for each block of the window
};

static void add_unit(struct ch_text *wide, uint32_t unit)
{
	ch_text_add_bytes(wide, (uint8_t[]){unit, unit >> 8}, 2);
}

// False unless the text is UTF-8. iconv would need a module that small systems lack.
static bool to_utf16(const char *text, struct ch_text *wide)
{
	for (const uint8_t *in = (const uint8_t *)text; *in;) {
		uint32_t code = *in++;
		unsigned more = (code >= 0xc0) + (code >= 0xe0) + (code >= 0xf0);
		if (code >= 0x80 && (code < 0xc2 || code > 0xf4))
			return false;
		for (code &= more ? 0x3f >> more : 0x7f; more; more--) {
			if ((*in & 0xc0) != 0x80)
				return false;
			code = code << 6 | (*in++ & 0x3f);
		}
		if (code > 0xffff)
			add_unit(wide, 0xd800 + ((code - 0x10000) >> 10));
		add_unit(wide, code > 0xffff ? 0xdc00 + (code & 0x3ff) : code);
	}
	return true;
}

static bool parse_bytes(const char *word, struct ch_text *bytes)
{
	for (word += ch_starts_with(word, "0x") ? 2 : 0; *(word += strspn(word, " :")); word += 2) {
		if (!isxdigit((uint8_t)word[0]) || !isxdigit((uint8_t)word[1]))
			return false;
		ch_text_add_bytes(bytes, &(uint8_t){strtoul((char[]){word[0], word[1], 0}, NULL, 16)}, 1);
	}
	return bytes->length;
}

static struct ch_error *parse(enum ch_sought kind, const char *word, unsigned word_size,
                              struct ch_text *bytes)
{
	uint64_t address;
	if (kind == CH_SOUGHT_TEXT) {
		ch_text_add(bytes, word);
		return *word ? NULL : ch_error_usage("the text to find is empty");
	}
	if (kind == CH_SOUGHT_BYTES)
		return parse_bytes(word, bytes)
		           ? NULL
		           : ch_error_usage("`%s` is not pairs of hexadecimal digits, like 7f454c46", word);
	if (!ch_address_parse(word, &address))
		return ch_error_usage("`%s` is not an address; give one in hexadecimal, as `list` does",
		                      word);
	if (word_size < 8 && address >> 8 * word_size)
		return ch_error_usage("`%s` is too large for a pointer of this process", word);
	for (unsigned i = 0; i < word_size; i++)
		ch_text_add_bytes(bytes, &(uint8_t){address >> 8 * i}, 1);
	return NULL;
}

struct ch_error *ch_find_check(enum ch_sought kind, const char *word)
{
	CH_AUTO_TEXT bytes = {0};
	return parse(kind, word, 8, &bytes);
}

static uint64_t end_of(const struct ch_blocks *blocks, ch_block block)
{
	return blocks->address[block] + ch_blocks_size(blocks, block);
}

// The hits are those of the blocks from `first` on. False if the dump lacks some of the range.
static bool search_range(struct search *search, struct ch_range range, ch_block first,
                         struct hit *hits)
{
	const uint8_t *bytes = ch_memory_bytes(search->memory, range.start, range.end - range.start);
	for (size_t i = 0; bytes && i < search->needle_count; i++) {
		const struct needle *needle = &search->needles[i];
		ch_block block = first;
		for (uint64_t at = range.start; at < range.end;) {
			const uint8_t *found = memmem(bytes + (at - range.start), range.end - at,
			                              needle->bytes.bytes, needle->bytes.length);
			if (!found)
				break;
			at = range.start + (found - bytes);
			while (end_of(search->blocks, block) <= at)
				block++;
			if (at < search->blocks->address[block]) {
				at = search->blocks->address[block];
				continue;
			}
			struct hit *hit = &hits[block - first];
			if (at + needle->bytes.length <= end_of(search->blocks, block) && !hit->address)
				*hit = (struct hit){at, needle->width};
			at = end_of(search->blocks, block);
		}
	}
	return bytes;
}

// Holes are passed over, but for their edges: what is sought may have zeros of its own.
static void search_block(struct search *search, ch_block block, struct hit *hit)
{
	const struct ch_range whole = {search->blocks->address[block], end_of(search->blocks, block)};
	uint64_t margin = CH_MAX(search->needles[0].bytes.length, search->needles[1].bytes.length);
	search_range(search, (struct ch_range){whole.start, CH_MIN(whole.start + margin, whole.end)},
	             block, hit);
	struct ch_range rest = whole;
	for (struct ch_run run; !hit->address && ch_memory_next_run(search->memory, &rest, &run);) {
		uint64_t end = run.address + run.size;
		struct ch_range wider = {run.address - CH_MIN(margin, run.address - whole.start),
		                         CH_MIN(end + margin, whole.end)};
		if (!search_range(search, wider, block, hit))
			search_range(search, (struct ch_range){run.address, end}, block, hit);
	}
}

// Returns how many blocks it has searched.
static size_t search_window(struct search *search, ch_block first)
{
	const struct ch_blocks *blocks = search->blocks;
	uint64_t start = blocks->address[first];
	search->hits.count = 0;
	do
		CH_PUSH(&search->hits, (struct hit){0});
	while (first + search->hits.count < blocks->count &&
	       end_of(blocks, first + search->hits.count) - start <= WINDOW);
	struct ch_range range = {start, end_of(blocks, first + search->hits.count - 1)};
	if (range.end - start > WINDOW || !search_range(search, range, first, search->hits.items)) {
		for (size_t i = 0; i < search->hits.count; i++)
			search_block(search, first + i, &search->hits.items[i]);
	}
	return search->hits.count;
}

static void add_match(struct ch_analysis *analysis, ch_block block, struct hit hit,
                      struct ch_find *find)
{
	struct ch_match match = {.block = block,
	                         .offset = hit.address - find->snapshot->live.address[block]};
	if (hit.width) {
		CH_AUTO_TEXT context = {0};
		ch_text_around(analysis, hit.address, hit.width, &context);
		match.context = ch_arena_strdup(&find->arena, ch_text_string(&context));
		match.encoding = hit.width == 1 ? "utf-8" : "utf-16";
	}
	CH_PUSH(&find->matches, match);
}

static void release_search(struct search *search)
{
	for (size_t i = 0; i < MOST_NEEDLES; i++)
		ch_text_release(&search->needles[i].bytes);
	CH_ARRAY_RELEASE(&search->hits);
}

struct ch_error *ch_find_create(struct ch_analysis *analysis, enum ch_sought kind, const char *word,
                                size_t skipped, size_t most, struct ch_find **ret)
{
	__attribute__((cleanup(release_search))) struct search search = {
	    .memory = analysis->index.memory,
	    .blocks = &analysis->snapshot->live,
	    .needles = {{.width = kind == CH_SOUGHT_TEXT}, {.width = 2}},
	    .needle_count = 1};
	CH_TRY(parse(kind, word, search.memory->word_size, &search.needles[0].bytes));
	if (kind == CH_SOUGHT_TEXT && to_utf16(word, &search.needles[1].bytes))
		search.needle_count++;
	struct ch_find *find = *ret = CH_NEW(struct ch_find);
	find->snapshot = analysis->snapshot;
	for (ch_block first = 0, count; first < search.blocks->count; first += count) {
		count = search_window(&search, first);
		for (ch_block i = 0; i < count; i++) {
			if (!search.hits.items[i].address)
				continue;
			if (find->found.count >= skipped && find->matches.count < most)
				add_match(analysis, first + i, search.hits.items[i], find);
			ch_tally_add(&find->found,
			             (struct ch_tally){1, ch_blocks_size(search.blocks, first + i)});
		}
	}
	return NULL;
}

void ch_find_destroy(struct ch_find *find)
{
	if (!find)
		return;
	CH_ARRAY_RELEASE(&find->matches);
	ch_arena_release(&find->arena);
	free(find);
}
