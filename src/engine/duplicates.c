// Equal hashes only say where to look: two strings are the same if their bytes are.
#include "src/engine/block_values.h"
#include "src/engine/contents.h"

enum {
	BATCH = 32, // strings are hashed ahead, so that their places in the table can be prefetched
	MOST_PROBES = 256, // a dump could be made of strings whose hashes collide
};

struct slot {
	uint32_t hash;
	uint32_t text; // 1 + an index, or 0
};

struct copy {
	struct ch_string string;
	const uint8_t *bytes;
	uint32_t hash;
	ch_block block;
};

struct finder {
	const struct ch_index *index;
	struct ch_duplicates *found;
	struct slot *slots;
	size_t mask;
};

static void grow(struct finder *finder)
{
	size_t mask = 4 * finder->mask + 3;
	struct slot *slots = ch_alloc_column(mask + 1, sizeof(*slots));
	for (size_t i = 0; finder->slots && i <= finder->mask; i++) {
		size_t at = finder->slots[i].hash & mask;
		while (finder->slots[i].text && slots[at].text)
			at = (at + 1) & mask;
		if (finder->slots[i].text)
			slots[at] = finder->slots[i];
	}
	free(finder->slots);
	finder->slots = slots;
	finder->mask = mask;
}

static bool is_same(const struct finder *finder, uint32_t number, const struct copy *copy)
{
	const struct ch_duplicate *text = &finder->found->texts.items[number - 1];
	uint64_t size = text->length * text->width;
	return text->length == copy->string.length && text->width == copy->string.width &&
	       memcmp(ch_index_bytes(finder->index, text->address, size), copy->bytes, size) == 0;
}

static void add_copy(struct finder *finder, const struct copy *copy)
{
	struct ch_duplicates *found = finder->found;
	struct slot *slot = &finder->slots[copy->hash & finder->mask], spare = {0};
	for (size_t i = 1;
	     slot->text && !(slot->hash == copy->hash && is_same(finder, slot->text, copy)); i++)
		slot = i < MOST_PROBES ? &finder->slots[(copy->hash + i) & finder->mask] : &spare;
	uint64_t size = ch_blocks_size(finder->index->blocks, copy->block);
	if (!slot->text) {
		CH_PUSH(&found->texts, (struct ch_duplicate){copy->string.address, copy->string.length,
		                                             copy->string.width, .smallest = size});
		*slot = (struct slot){copy->hash, found->texts.count};
	}
	struct ch_duplicate *text = &found->texts.items[slot->text - 1];
	text->smallest = CH_MIN(text->smallest, size);
	ch_tally_add(&text->copies, (struct ch_tally){1, size});
	ch_tally_add(&found->strings, (struct ch_tally){1, size});
	found->text_of_block[copy->block] = slot->text;
}

void ch_duplicates_find(struct ch_analysis *analysis, struct ch_duplicates *ret)
{
	size_t count = analysis->index.blocks->count;
	*ret = (struct ch_duplicates){.text_of_block = ch_alloc_column(count, sizeof(uint32_t))};
	struct finder finder = {.index = &analysis->index, .found = ret};
	grow(&finder);
	for (ch_block block = 0; block < count;) {
		while (2 * (ret->texts.count + BATCH) > finder.mask)
			grow(&finder);
		struct copy copies[BATCH];
		size_t taken = 0;
		for (; taken < BATCH && block < count; block++) {
			struct copy *copy = &copies[taken];
			if (!ch_block_string(analysis, block, &copy->string))
				continue;
			uint64_t size = copy->string.length * copy->string.width;
			copy->bytes = ch_index_bytes(finder.index, copy->string.address, size);
			if (!copy->bytes || !size)
				continue;
			copy->hash = ch_hash_bytes(copy->bytes, size);
			copy->block = block;
			__builtin_prefetch(&finder.slots[copy->hash & finder.mask]);
			taken++;
		}
		for (size_t i = 0; i < taken; i++)
			add_copy(&finder, &copies[i]);
	}
	free(finder.slots);
}

void ch_duplicates_release(struct ch_duplicates *duplicates)
{
	CH_ARRAY_RELEASE(&duplicates->texts);
	free(CH_MOVE(duplicates->text_of_block));
}
