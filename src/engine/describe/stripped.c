#include "src/engine/describe/stripped.h"

enum {
	SHORTEST_HEAP_STRING = 16,
	LIST_STEPS_PER_BLOCK = 16,
	FLOAT_ONE = 0x3f800000,
	LONGEST = 5
};

const struct ch_stripped_shape ch_stripped_shapes[CH_STRIPPED_PARTS] = {
    [CH_STRIPPED_STRING] = {"std::string buffer", 3, 1, 0, 0, 0},
    [CH_STRIPPED_VECTOR] = {"std::vector<?> buffer", 3, 3, 0, 0, 0},
    [CH_STRIPPED_TREE_NODE] = {"std::map<?> or std::set<?> node", 4, 1, 2, 2, 4},
    [CH_STRIPPED_LIST_NODE] = {"std::list<?> node", 3, 1, 0, 1, 2},
    [CH_STRIPPED_BUCKETS] = {"std::unordered_map<?> or std::unordered_set<?> buckets", 5, 3, 0, 0,
                             0},
    [CH_STRIPPED_HASH_NODE] = {"std::unordered_map<?> or std::unordered_set<?> node", 0, 0, 0, 1,
                               1},
};

// A word that points to the start of a block, with the words that follow it.
struct candidate {
	struct ch_recognizer *recognizer;
	const struct ch_index *index;
	unsigned word;
	uint64_t address;
	uint64_t words[LONGEST];
	struct ch_hit hit;
	const uint8_t *content;
};

static bool is_string(const struct candidate *at)
{
	uint64_t length = at->words[1], capacity = at->words[2];
	return capacity >= SHORTEST_HEAP_STRING && length <= capacity && capacity < at->hit.size &&
	       ch_index_is_block_of(at->index, &at->hit, capacity + 1) &&
	       strnlen((const char *)at->content, length + 1) == length;
}

static bool is_vector(const struct candidate *at)
{
	// A stream buffer has two such triples, and then its locale.
	return at->words[0] <= at->words[1] && at->words[1] <= at->words[2] &&
	       at->words[0] < at->words[2] && at->words[3] != at->words[0] &&
	       ch_index_is_block_of(at->index, &at->hit, at->words[2] - at->words[0]) &&
	       !ch_process_module(at->recognizer->catalog->process, at->words[3]);
}

// The root is black, and its parent is the header, which starts one word before this one.
static bool is_tree(const struct candidate *at)
{
	return at->hit.size > 4 * at->word && at->words[3] && ch_load(at->content, 4) == 1 &&
	       ch_load(at->content + at->word, at->word) == at->address - at->word;
}

// C's lists look the same, but for the count.
static bool is_list(const struct candidate *at)
{
	uint64_t node = at->words[0], count = at->words[2], blocks = at->index->blocks->count;
	if (at->hit.size <= 2 * at->word || count > blocks ||
	    ch_load(at->content + at->word, at->word) != at->address)
		return false;
	// A node in the middle of a list looks like a header too, but lies at the start of its like.
	struct ch_hit own = ch_index_find(at->index, at->address);
	if (own.block != CH_NO_BLOCK && !own.offset && own.size == at->hit.size)
		return false;
	// Real lists are walked a few times at most. Look-alikes could each walk the same long chain.
	for (; count && node != at->address; count--) {
		if (++at->recognizer->list_steps > LIST_STEPS_PER_BLOCK * blocks)
			return false;
		const uint8_t *bytes = ch_index_bytes(at->index, node, at->word);
		if (!bytes)
			return false;
		node = ch_load(bytes, at->word);
	}
	return !count && node == at->address;
}

static bool is_hash_table(const struct candidate *at)
{
	return (uint32_t)at->words[4] == FLOAT_ONE && at->words[1] <= at->hit.size &&
	       !at->words[2] == !at->words[3] &&
	       ch_index_is_block_of(at->index, &at->hit, at->words[1] * at->word);
}

bool ch_recognize(struct ch_recognizer *recognizer, struct ch_view view, uint64_t size,
                  enum ch_stripped_part *part)
{
	static bool (*const tests[])(const struct candidate *) = {
	    [CH_STRIPPED_STRING] = is_string,      [CH_STRIPPED_VECTOR] = is_vector,
	    [CH_STRIPPED_TREE_NODE] = is_tree,     [CH_STRIPPED_LIST_NODE] = is_list,
	    [CH_STRIPPED_BUCKETS] = is_hash_table,
	};
	if (!recognizer->catalog->has_known_shapes)
		return false;
	struct candidate at = {.recognizer = recognizer,
	                       .index = recognizer->index,
	                       .word = recognizer->catalog->word,
	                       .address = view.address};
	for (uint64_t i = 0; i < LONGEST && (i + 1) * at.word <= size; i++)
		at.words[i] = ch_load(view.bytes + i * at.word, at.word);
	at.hit = ch_index_find(at.index, at.words[0]);
	if (at.hit.block == CH_NO_BLOCK || at.hit.offset)
		return false;
	at.content = ch_index_bytes(at.index, at.hit.start, at.hit.size);
	for (*part = 0; at.content && *part < CH_LENGTH(tests); ++*part) {
		if (tests[*part](&at))
			return true;
	}
	return false;
}

unsigned ch_stripped_length(struct ch_recognizer *recognizer, uint64_t address)
{
	uint64_t size = LONGEST * recognizer->catalog->word;
	struct ch_view view = {address, ch_memory_bytes(recognizer->index->memory, address, size)};
	enum ch_stripped_part part;
	return view.bytes && ch_recognize(recognizer, view, size, &part)
	           ? ch_stripped_shapes[part].length
	           : 1;
}
