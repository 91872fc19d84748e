#include "src/query/memory.h"

enum {
	LEAST_NOTABLE = 4 << 20
};

bool ch_use_is_known(const struct ch_snapshot *snapshot, enum ch_use use)
{
	return use > CH_USE_UNWALKED || snapshot->allocators.count;
}

struct ch_extent ch_account_total(const struct ch_account *account)
{
	struct ch_extent total = {0};
	for (enum ch_use use = 0; use < CH_USE_RESERVED; use++)
		ch_extent_add(&total, account->uses[use]);
	return total;
}

enum ch_use ch_account_largest_use(const struct ch_account *account)
{
	enum ch_use largest = CH_USE_LIVE;
	for (enum ch_use use = 0; use < CH_USE_RESERVED; use++)
		largest = account->uses[use].bytes > account->uses[largest].bytes ? use : largest;
	return largest;
}

enum ch_use ch_account_most_used(const struct ch_account *account)
{
	enum ch_use most = CH_USE_LIVE;
	for (enum ch_use use = 0; use < CH_USE_RESERVED; use++)
		most = account->uses[use].used > account->uses[most].used ? use : most;
	return most;
}

const struct ch_region *ch_account_leading_region(const struct ch_account *account, enum ch_use use,
                                                  bool by_used)
{
	static const enum ch_use use_of[CH_REGION_KIND_COUNT] = {
	    [CH_REGION_ANONYMOUS] = CH_USE_OTHER,
	    [CH_REGION_SHARED] = CH_USE_FILES,
	    [CH_REGION_FILES] = CH_USE_FILES,
	    [CH_REGION_STACKS] = CH_USE_STACKS,
	};
	CH_FOR_EACH (region, &account->regions) {
		if (use_of[region->kind] == use &&
		    (by_used ? region->extent.used > account->uses[use].used / 2
		             : region->extent.bytes > account->uses[use].bytes / 2))
			return region;
	}
	return NULL;
}

uint64_t ch_used_free_bytes(const struct ch_account *account)
{
	return account->uses[CH_USE_CACHED].used + account->uses[CH_USE_FREE].used;
}

struct ch_usage ch_usage_total(const struct ch_snapshot *snapshot, int64_t allocator)
{
	struct ch_usage total = {.is_returned_known = true, .is_released_known = true};
	CH_FOR_EACH (row, &snapshot->fragmentation.classes) {
		if (allocator != CH_ALL_ALLOCATORS && row->allocator != allocator)
			continue;
		ch_usage_add(&total, row);
		total.is_returned_known &= row->is_returned_known;
		total.is_released_known &= row->is_released_known;
	}
	return total;
}

uint64_t ch_notable_unused_bytes(const struct ch_snapshot *snapshot)
{
	struct ch_usage total = ch_usage_total(snapshot, CH_ALL_ALLOCATORS);
	uint64_t unused = ch_usage_unused(&total);
	return unused >= LEAST_NOTABLE && unused >= total.live.bytes / 4 ? unused : 0;
}
