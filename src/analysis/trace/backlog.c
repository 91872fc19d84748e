// The top two bits of an item's first word give its form:
//   ALIKE   the address; the rest is as in the last item that was written in full
//   SMALL   48 bits of address, 8 of `used` and 6 of `spare`, as most strings and vectors need
//   FULL    the address, then a word for `used`, and one for `spare` and `edge`
#include "src/analysis/trace/backlog.h"

enum form {
	ALIKE,
	SMALL,
	FULL
};

enum {
	FORM_SHIFT = 62,
	ADDRESS_BITS = 48,
	USED_BITS = 8,
	SPARE_BITS = 6,
	LONGEST_ITEM = 3,
	FIRST_REAM = 16,
	LARGEST_REAM_SHIFT = 8, // 4 MiB, which goes on huge pages
	FAR = 256 << 10,
	FEWEST_SORTED = 16 << 10,
	USUAL_PILE = 4096,
	HANDFUL = 16384, // the most that are sorted at once
	MOST_PILES = 2048,
	BATCH = 64
};

#define LOW_BITS(count) ((UINT64_C(1) << (count)) - 1)

void ch_stationery_release(struct ch_stationery *stationery)
{
	CH_FOR_EACH (ream, &stationery->reams)
		free(*ream);
	CH_ARRAY_RELEASE(&stationery->reams);
	*stationery = (struct ch_stationery){0};
}

static struct ch_sheet *new_sheet(struct ch_stationery *stationery)
{
	struct ch_sheet *sheet = stationery->returned;
	if (sheet) {
		stationery->returned = sheet->next;
		return sheet;
	}
	if (!stationery->fresh_count) {
		stationery->fresh_count = FIRST_REAM << CH_MIN(stationery->reams.count, LARGEST_REAM_SHIFT);
		stationery->fresh = ch_alloc_column(stationery->fresh_count, sizeof(*sheet));
		CH_PUSH(&stationery->reams, stationery->fresh);
	}
	stationery->fresh_count--;
	return stationery->fresh++;
}

static void return_sheet(struct ch_stationery *stationery, struct ch_backlog *backlog)
{
	struct ch_sheet *sheet = backlog->first;
	backlog->first = sheet->next;
	sheet->next = stationery->returned;
	stationery->returned = sheet;
}

static bool is_full(const struct ch_backlog *backlog)
{
	return backlog->at + LONGEST_ITEM > CH_LENGTH(backlog->first->words);
}

__attribute__((noinline)) static void add_sheet(struct ch_stationery *stationery,
                                                struct ch_backlog *backlog)
{
	struct ch_sheet *sheet = new_sheet(stationery);
	sheet->next = NULL;
	*(backlog->count ? &backlog->last->next : &backlog->first) = sheet;
	backlog->last = sheet;
	backlog->at = 0;
}

void ch_backlog_add(struct ch_stationery *stationery, struct ch_backlog *backlog, uint64_t address,
                    uint64_t used, uint64_t rest)
{
	if (!backlog->count || is_full(backlog))
		add_sheet(stationery, backlog);
	uint64_t *words = &backlog->last->words[backlog->at++];
	// A sheet has not been touched for long, and a write that waits for it holds up all later ones.
	__builtin_prefetch(words + 8, 1);
	address = CH_MIN(address, LOW_BITS(FORM_SHIFT));
	backlog->count++;
	backlog->jumps += address - backlog->address + FAR > 2 * FAR;
	backlog->address = address;
	if (used == backlog->used && rest == backlog->rest) {
		words[0] = address;
	} else if (!(address >> ADDRESS_BITS | used >> USED_BITS | rest >> SPARE_BITS)) {
		words[0] =
		    (uint64_t)SMALL << FORM_SHIFT | (used | rest << USED_BITS) << ADDRESS_BITS | address;
	} else {
		words[0] = (uint64_t)FULL << FORM_SHIFT | address;
		words[1] = backlog->used = used;
		words[2] = backlog->rest = rest;
		backlog->at += 2;
	}
}

struct ch_backlog ch_backlog_close(struct ch_backlog *backlog)
{
	struct ch_backlog closed = {
	    .first = backlog->first, .count = backlog->count, .jumps = backlog->jumps};
	*backlog = (struct ch_backlog){0};
	return closed;
}

size_t ch_backlog_take(struct ch_stationery *stationery, struct ch_backlog *backlog, size_t most,
                       struct ch_item *items)
{
	size_t count = CH_MIN(most, backlog->count);
	for (struct ch_item *item = items; item < items + count; item++) {
		if (is_full(backlog)) {
			return_sheet(stationery, backlog);
			backlog->at = 0;
			for (size_t at = 0; at < sizeof(struct ch_sheet) && backlog->first->next; at += 64)
				__builtin_prefetch((char *)backlog->first->next + at);
		}
		const uint64_t *words = &backlog->first->words[backlog->at++];
		enum form form = words[0] >> FORM_SHIFT;
		if (form == SMALL) {
			uint64_t rest = words[0] >> ADDRESS_BITS;
			*item = (struct ch_item){words[0] & LOW_BITS(ADDRESS_BITS), rest & LOW_BITS(USED_BITS),
			                         rest >> USED_BITS & LOW_BITS(SPARE_BITS), 0};
			continue;
		}
		if (form == FULL) {
			backlog->used = words[1];
			backlog->rest = words[2];
			backlog->at += 2;
		}
		*item = (struct ch_item){words[0] & LOW_BITS(FORM_SHIFT), backlog->used,
		                         (uint32_t)backlog->rest, backlog->rest >> 32};
	}
	backlog->count -= count;
	if (count && !backlog->count)
		return_sheet(stationery, backlog);
	return count;
}

bool ch_backlog_is_scattered(const struct ch_backlog *backlog)
{
	return backlog->count >= FEWEST_SORTED && backlog->jumps > backlog->count / 2;
}

static void add_item(struct ch_stationery *stationery, struct ch_backlog *backlog,
                     const struct ch_item *item)
{
	ch_backlog_add(stationery, backlog, item->address, item->used,
	               ch_key_pair(item->edge, item->spare));
}

// One pass of a counting sort, on the highest bits in which the addresses differ.
static void add_sorted(struct ch_stationery *stationery, struct ch_backlog *backlog,
                       const struct ch_item *items, size_t count)
{
	uint64_t low = UINT64_MAX, high = 0;
	for (size_t i = 0; i < count; i++) {
		low = CH_MIN(low, items[i].address);
		high = CH_MAX(high, items[i].address);
	}
	unsigned shift = 0;
	while ((high - low) >> shift >= count)
		shift++;
	uint16_t places[HANDFUL + 1], order[HANDFUL];
	memset(places, 0, (count + 1) * sizeof(*places));
	for (size_t i = 0; i < count; i++)
		places[((items[i].address - low) >> shift) + 1]++;
	for (size_t i = 0; i < count; i++)
		places[i + 1] += places[i];
	for (size_t i = 0; i < count; i++)
		order[places[(items[i].address - low) >> shift]++] = i;
	for (size_t i = 0; i < count; i++)
		add_item(stationery, backlog, &items[order[i]]);
}

// The items are dealt into piles that each cover as many blocks, and each pile is sorted in cache.
void ch_backlog_sort(struct ch_stationery *stationery, struct ch_backlog *backlog,
                     const struct ch_index *index)
{
	size_t count = CH_MIN(backlog->count / USUAL_PILE + 1, MOST_PILES);
	CH_AUTO_FREE struct ch_backlog *piles = ch_alloc(count, sizeof(*piles));
	CH_AUTO_FREE struct ch_item *items = ch_alloc(HANDFUL, sizeof(*items));
	uint64_t scale = ((uint64_t)count << 32) / (index->blocks->count + 1);
	for (size_t taken; (taken = ch_backlog_take(stationery, backlog, BATCH, items));) {
		for (size_t i = 0; i < taken; i++) {
			const struct ch_index_page *page = ch_index_page(index, items[i].address);
			add_item(stationery, &piles[page ? page->before * scale >> 32 : 0], &items[i]);
		}
	}
	struct ch_backlog sorted = {0};
	for (size_t i = 0; i < count; i++) {
		struct ch_backlog pile = ch_backlog_close(&piles[i]);
		while (pile.count)
			add_sorted(stationery, &sorted, items,
			           ch_backlog_take(stationery, &pile, HANDFUL, items));
	}
	*backlog = ch_backlog_close(&sorted);
}
