#include "src/query/held_regions.h"

#include "src/query/glob.h"
#include "src/query/totals.h"

// As for blocks, a glob may match the path or the label of any owner on the way up.
static bool is_beneath(const struct ch_snapshot *snapshot, uint32_t owner, const char *glob)
{
	CH_AUTO_TEXT path = {0};
	for (; glob && owner; owner = snapshot->owners.items[owner].parent) {
		if (ch_glob_match(glob, ch_snapshot_text(snapshot, snapshot->owners.items[owner].label)) ||
		    ch_glob_match(glob, ch_owner_name(snapshot, owner, &path)))
			return true;
	}
	return !glob;
}

static int by_used(const void *left, const void *right)
{
	const struct ch_region_holder *a = left, *b = right;
	int order = CH_COMPARE(b->extent.used, a->extent.used);
	order = order ? order : CH_COMPARE(b->extent.bytes, a->extent.bytes);
	return order ? order : CH_COMPARE(a->owner, b->owner);
}

void ch_region_holders_find(const struct ch_snapshot *snapshot, struct ch_filter filter,
                            ch_region_holders *holders)
{
	CH_AUTO_MAP by_owner = {0}; // 1 + an index in `holders`
	CH_FOR_EACH (region, &snapshot->account.regions) {
		if (!region->owner || region->is_pool || filter.type ||
		    !is_beneath(snapshot, region->owner, filter.owner) ||
		    !is_beneath(snapshot, region->owner, filter.any))
			continue;
		union ch_value *known = ch_map_at(&by_owner, region->owner);
		if (!known->number) {
			CH_PUSH(holders, (struct ch_region_holder){.owner = region->owner});
			known->number = holders->count;
		}
		struct ch_region_holder *holder = &holders->items[known->number - 1];
		holder->count += region->count;
		ch_extent_add(&holder->extent, region->extent);
		CH_PUSH(&holder->regions, region);
	}
	CH_SORT(holders, by_used);
}

void ch_region_holders_release(ch_region_holders *holders)
{
	CH_FOR_EACH (holder, holders)
		CH_ARRAY_RELEASE(&holder->regions);
	CH_ARRAY_RELEASE(holders);
}
