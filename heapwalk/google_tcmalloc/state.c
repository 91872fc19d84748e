#include "heapwalk/google_tcmalloc/state.h"

uint64_t ch_gtc_word(const struct ch_gtc *gtc, uint64_t address)
{
	uint64_t word;
	return ch_memory_word(gtc->memory, address, &word) ? word : 0;
}

uint32_t ch_gtc_int(const struct ch_gtc *gtc, uint64_t address)
{
	const uint8_t *bytes = ch_memory_bytes(gtc->memory, address, 4);
	return bytes ? ch_load(bytes, 4) : 0;
}

bool ch_gtc_is_metadata(const struct ch_gtc *gtc, uint64_t address)
{
	if (ch_gtc_tag(address) != CH_GTC_METADATA || address >> CH_GTC_ADDRESS_BITS)
		return false;
	const struct ch_segment *segment = ch_memory_segment(gtc->memory, address);
	return segment && segment->access & CH_WRITE && !segment->path;
}

// Abseil's spin lock keeps the time that it was waited for in its other bits.
bool ch_gtc_is_locked(const struct ch_gtc *gtc, uint64_t lock)
{
	return ch_gtc_int(gtc, lock) & 1;
}

bool ch_gtc_excuse(struct ch_gtc *gtc)
{
	gtc->calls.is_seen |= gtc->is_busy;
	return gtc->is_busy;
}

struct ch_gtc_span *ch_gtc_span_of_object(const struct ch_gtc *gtc, uint64_t address)
{
	struct ch_gtc_span *span = CH_ITEM_AT(&gtc->spans, address);
	if (!span || span->kind != CH_GTC_SMALL)
		return NULL;
	const struct ch_gtc_class *class = &gtc->classes[span->class];
	uint32_t offset = address - span->start;
	return offset % class->size == 0 && offset / class->size < class->objects ? span : NULL;
}
