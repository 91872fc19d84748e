#include "src/query/footprint.h"

#include "src/query/memory.h"

static struct ch_extent_delta delta_of(struct ch_extent before, struct ch_extent after)
{
	return (struct ch_extent_delta){(int64_t)(after.bytes - before.bytes),
	                                (int64_t)(after.used - before.used)};
}

struct ch_extent ch_part_extent(const struct ch_account *account, enum ch_memory_part part)
{
	static const enum ch_use uses[CH_PART_COUNT] = {[CH_PART_LIVE] = CH_USE_LIVE,
	                                                [CH_PART_OVERHEAD] = CH_USE_OVERHEAD,
	                                                [CH_PART_UNWALKED] = CH_USE_UNWALKED,
	                                                [CH_PART_STACKS] = CH_USE_STACKS,
	                                                [CH_PART_ANONYMOUS] = CH_USE_OTHER};
	struct ch_extent files = account->uses[CH_USE_FILES], shared = account->shared;
	switch (part) {
	case CH_PART_FREE: {
		struct ch_extent sum = account->uses[CH_USE_CACHED];
		ch_extent_add(&sum, account->uses[CH_USE_FREE]);
		return sum;
	}
	case CH_PART_SHARED:
		return shared;
	case CH_PART_FILES:
		return (struct ch_extent){files.bytes - CH_MIN(shared.bytes, files.bytes),
		                          files.held - CH_MIN(shared.held, files.held),
		                          files.used - CH_MIN(shared.used, files.used)};
	default:
		return account->uses[uses[part]];
	}
}

uint64_t ch_used_by_process(const struct ch_snapshot *snapshot)
{
	return ch_account_total(&snapshot->account).used;
}

struct ch_footprint ch_footprint_of(const struct ch_snapshot *const *snapshots, size_t count)
{
	struct ch_account first = snapshots[0]->account, last = snapshots[count - 1]->account;
	struct ch_footprint footprint = {.is_known = true, .has_used = true};
	for (size_t i = 0; i < count; i++) {
		const struct ch_account *account = &snapshots[i]->account;
		if (!account->is_known)
			return (struct ch_footprint){0};
		footprint.has_used &= account->used_basis != CH_USED_UNKNOWN;
		footprint.is_mixed |= account->used_basis != last.used_basis;
	}
	footprint.is_mixed &= footprint.has_used;
	if (!footprint.has_used)
		first.shared = last.shared = (struct ch_extent){0};
	footprint.before = ch_account_total(&first);
	footprint.after = ch_account_total(&last);
	footprint.total = delta_of(footprint.before, footprint.after);
	for (enum ch_use use = 0; use < CH_USE_COUNT; use++)
		footprint.uses[use] = delta_of(first.uses[use], last.uses[use]);
	for (enum ch_memory_part part = 0; part < CH_PART_COUNT; part++)
		footprint.parts[part] = delta_of(ch_part_extent(&first, part), ch_part_extent(&last, part));
	return footprint;
}
