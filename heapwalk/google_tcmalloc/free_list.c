// An index is an object's offset in words, in 16 bits. A span caches a few in its record. The rest
// lie in a chain of free objects, each of which starts with the index of the next and is full of
// other indexes; only the first may have room left.
#include "heapwalk/google_tcmalloc/free_list.h"

enum {
	INDEX = 2,
	END = 0xffff,
	CACHE_SIZE = 22, // in the record; four bits
};

struct reader {
	const struct ch_gtc_span *span;
	const struct ch_gtc_class *class;
	struct ch_gtc_free_list *list;
};

static bool take(struct reader reader, uint32_t index, uint64_t holder)
{
	struct ch_gtc_free_list *list = reader.list;
	uint32_t offset = index * CH_GTC_WORD, object = offset / reader.class->size;
	if (offset % reader.class->size || object >= reader.class->objects) {
		list->state = CH_GTC_LIST_BROKEN;
		list->culprit = holder;
		return false;
	}
	if (list->bits[object / 64] >> object % 64 & 1) {
		list->state = CH_GTC_LIST_REPEATS;
		list->culprit = reader.span->start + offset;
		return false;
	}
	list->bits[object / 64] |= (uint64_t)1 << object % 64;
	list->count++;
	return true;
}

static bool take_all(struct reader reader, const uint8_t *indexes, size_t count, uint64_t holder)
{
	for (size_t i = 0; i < count; i++) {
		if (!take(reader, ch_load(indexes + i * INDEX, INDEX), holder))
			return false;
	}
	return true;
}

// It ends, since no object is taken twice.
static void read_chain(const struct ch_gtc *gtc, const struct ch_gtc_span_layout *layout,
                       struct reader reader)
{
	const struct ch_gtc_span *span = reader.span;
	uint32_t index = ch_load(span->bytes + layout->chain, INDEX);
	uint32_t embedded = ch_load(span->bytes + layout->embedded, INDEX);
	uint32_t room = reader.class->size / INDEX - 1;
	if (index == END)
		return;
	const uint8_t *objects =
	    ch_memory_bytes(gtc->memory, span->start, (uint64_t)reader.class->pages << gtc->page_shift);
	if (!objects || embedded > room) {
		reader.list->state = objects ? CH_GTC_LIST_BROKEN : CH_GTC_LIST_MISSING;
		return;
	}
	for (uint64_t holder = 0; index != END && take(reader, index, holder); embedded = room) {
		uint64_t offset = (uint64_t)index * CH_GTC_WORD;
		holder = span->start + offset;
		if (!take_all(reader, objects + offset + INDEX, embedded, holder))
			return;
		index = ch_load(objects + offset, INDEX);
	}
}

static void read_bitmap(struct reader reader, const uint8_t *state, size_t words)
{
	struct ch_gtc_free_list *list = reader.list;
	for (size_t i = 0; i < words; i++) {
		list->bits[i] = ch_load(state + i * CH_GTC_WORD, CH_GTC_WORD);
		list->count += __builtin_popcountll(list->bits[i]);
	}
	if (reader.class->objects % 64 && list->bits[words - 1] >> reader.class->objects % 64)
		list->state = CH_GTC_LIST_BROKEN;
}

void ch_gtc_read_free_list(const struct ch_gtc *gtc, const struct ch_gtc_span_layout *layout,
                           const struct ch_gtc_span *span, struct ch_gtc_free_list *list)
{
	struct reader reader = {span, &gtc->classes[span->class], list};
	size_t words = (reader.class->objects + 63) / 64;
	memset(list, 0, offsetof(struct ch_gtc_free_list, bits) + words * sizeof(*list->bits));
	// A span of one object keeps no list, and is given back as soon as that object is.
	if (reader.class->objects == 1) {
		list->allocated = 1;
		return;
	}
	list->allocated = ch_load(span->bytes + layout->allocated, INDEX);
	list->is_bitmap = reader.class->size >= ch_gtc_page_size(gtc) / layout->bitmap_bits;
	size_t cached = span->bytes[CACHE_SIZE] & 15;
	size_t size = list->is_bitmap ? words * CH_GTC_WORD : cached * INDEX;
	const uint8_t *state = layout->state + size <= CH_GTC_LEAST_SPAN_BYTES
	                           ? span->bytes + layout->state
	                           : ch_memory_bytes(gtc->memory, span->record + layout->state, size);
	if (!state || (list->is_bitmap && reader.class->objects > layout->bitmap_bits))
		list->state = CH_GTC_LIST_BROKEN;
	else if (list->is_bitmap)
		read_bitmap(reader, state, words);
	else if (take_all(reader, state, cached, 0))
		read_chain(gtc, layout, reader);
	if (list->state == CH_GTC_LIST_SOUND && list->count + list->allocated != reader.class->objects)
		list->state = CH_GTC_LIST_MISCOUNTED;
}
