// The free objects that a span keeps itself: a bitmap, or for the smallest sizes a list of indexes.
#pragma once

#include "heapwalk/google_tcmalloc/state.h"

enum ch_gtc_list_state {
	CH_GTC_LIST_SOUND,      // with the objects handed out, it adds up to the span's
	CH_GTC_LIST_MISCOUNTED, // it does not
	CH_GTC_LIST_BROKEN,     // `culprit` holds an index of no object; 0 stands for the span's record
	CH_GTC_LIST_REPEATS,    // it has `culprit` twice
	CH_GTC_LIST_MISSING,    // it runs through memory that the dump lacks
};

struct ch_gtc_free_list {
	enum ch_gtc_list_state state;
	uint64_t culprit;
	uint32_t count, allocated;
	bool is_bitmap;
	uint64_t bits[CH_GTC_MOST_OBJECTS / 64]; // only the words that the span needs are set
};

// Safe in a parallel task.
void ch_gtc_read_free_list(const struct ch_gtc *gtc, const struct ch_gtc_span_layout *layout,
                           const struct ch_gtc_span *span, struct ch_gtc_free_list *list);
