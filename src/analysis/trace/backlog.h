// The pointers that wait in one queue. A large heap has millions at once, so most take one word,
// and they lie on small sheets that are used again as soon as they have been read.
#pragma once

#include "src/analysis/index.h"

// A pointer that waits to be followed. `used` and `spare` are for the way that it takes.
struct ch_item {
	uint64_t address;
	uint64_t used;
	uint32_t spare;
	uint32_t edge;
};

struct ch_sheet {
	struct ch_sheet *next;
	uint64_t words[127];
};

// Where the sheets of all backlogs come from. Zero-initialised, it is ready.
struct ch_stationery {
	struct ch_sheet *returned, *fresh;
	size_t fresh_count;
	CH_ARRAY(struct ch_sheet *) reams;
};

// Zero-initialised, it is empty. It is either being added to or being taken from.
struct ch_backlog {
	struct ch_sheet *first, *last;
	size_t count;
	size_t jumps;        // items that lie far from the one before
	unsigned at;         // the next word to write on the last sheet, or to read on the first
	uint64_t address;    // of the last item
	uint64_t used, rest; // of the last one that was written or read in full
};

void ch_stationery_release(struct ch_stationery *stationery);

// `rest` is the item's `edge` and `spare` as a pair. An address above 2^62 is in no block, and may
// come back as another such.
void ch_backlog_add(struct ch_stationery *stationery, struct ch_backlog *backlog, uint64_t address,
                    uint64_t used, uint64_t rest);

// Empties the backlog into one that is ready to be taken from.
struct ch_backlog ch_backlog_close(struct ch_backlog *backlog);
// Takes the oldest items, and returns how many.
size_t ch_backlog_take(struct ch_stationery *stationery, struct ch_backlog *backlog, size_t most,
                       struct ch_item *items);

// Whether it would pay to sort the items first.
bool ch_backlog_is_scattered(const struct ch_backlog *backlog);
// Puts the items of a closed backlog roughly in the order of their addresses.
void ch_backlog_sort(struct ch_stationery *stationery, struct ch_backlog *backlog,
                     const struct ch_index *index);
