// mallocng has no caches and no lists of free blocks. Two bit masks in the record of each group say
// which slots are free, and the header in each other slot gives the block's start and exact size.
#include "heapwalk/musl/musl.h"

#include "heapwalk/musl/state.h"

static bool walk_musl(struct ch_walk *walk)
{
	struct ch_musl musl = {.walk = walk, .memory = &walk->process->memory};
	bool found = ch_musl_find_areas(&musl);
	if (found) {
		ch_musl_read_groups(&musl);
		ch_musl_list_blocks(&musl);
		ch_musl_check_usage(&musl);
		ch_musl_explain_crash(&musl);
		ch_calls_warn(&musl.calls, walk, "the block of that call may be misjudged");
		CH_PUSH(&walk->allocator.rounding, (struct ch_rounding){UINT64_MAX, 0});
	}
	CH_ARRAY_RELEASE(&musl.areas);
	CH_ARRAY_RELEASE(&musl.groups);
	ch_calls_release(&musl.calls);
	return found;
}

const struct ch_walker ch_walker_musl = {.name = "musl", .walk = walk_musl};
