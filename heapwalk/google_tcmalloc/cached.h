// What the three kinds of cache share: marking an object as free, and saying what is wrong.
#pragma once

#include "heapwalk/google_tcmalloc/state.h"

enum ch_gtc_mark {
	CH_GTC_MARKED,
	CH_GTC_STRAY, // no object of the class starts there
	CH_GTC_REPEAT,
};

// An address in a span that is left out already counts as marked.
enum ch_gtc_mark ch_gtc_mark(struct ch_gtc *gtc, unsigned class, uint64_t object);
// Marks an array of pointers, and reports its faults. `where` names the cache.
void ch_gtc_mark_array(struct ch_gtc *gtc, unsigned class, uint64_t array, uint64_t count,
                       const char *where);
// The array is being changed, so its objects stay live, though never leaked.
void ch_gtc_note_in_transit(struct ch_gtc *gtc, uint64_t array, uint64_t count);

void ch_gtc_report_double_free(struct ch_gtc *gtc, unsigned class, uint64_t object,
                               const char *where);
// Some cached objects are unknown. `address` is that of the structure to blame.
void ch_gtc_lose_class(struct ch_gtc *gtc, unsigned class, uint64_t address, const char *where);
void ch_gtc_lose_all_classes(struct ch_gtc *gtc, uint64_t address, const char *what);
