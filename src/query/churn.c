// In a quiet heap nothing shrinks, and any growth counts. In a busy one, growth counts when it
// stands well above what shrank, is a fair part of the heap, and took memory that is new.
#include "src/query/churn.h"

#include "src/query/memory.h"

#define QUIET 0.01     // of a suspect's growth: no more than this shrank
#define STANDS_OUT 3   // times what shrank
#define FAR_ABOVE 50   // times what shrank; then its part of the heap does not matter
#define FAIR_PART 0.15 // of the heap

enum {
	FEW_BLOCKS = 4, // a container that is reallocated frees a block, and is not busy
	LEAST_BYTES = 64 << 10,
	LEFTOVERS = 256 << 10, // what even a quiet program may have freed as it started
};

static double count_lost_blocks(const struct ch_snapshot *before, const struct ch_snapshot *after)
{
	double lost = 0;
	size_t at = 0;
	CH_FOR_EACH (old, &before->sizes) {
		while (at < after->sizes.count && after->sizes.items[at].size < old->size)
			at++;
		bool is_there = at < after->sizes.count && after->sizes.items[at].size == old->size;
		uint64_t left = is_there ? after->sizes.items[at].count : 0;
		lost += (double)(old->count - CH_MIN(left, old->count));
	}
	return lost;
}

struct ch_churn ch_churn_of(const struct ch_diff *diff, const struct ch_snapshot *const *snapshots)
{
	size_t last = diff->count - 1;
	struct ch_churn churn = {.lost_blocks = count_lost_blocks(snapshots[0], snapshots[last])};
	CH_FOR_EACH (node, &diff->tree->nodes) {
		double bytes = (double)ch_delta_of((*node)->sums[0].self, (*node)->sums[last].self).bytes;
		churn.gained += CH_MAX(bytes, 0);
		churn.lost += CH_MAX(-bytes, 0);
	}
	const struct ch_footprint *footprint = &diff->footprint;
	churn.is_reuse = footprint->has_used && !footprint->is_mixed &&
	                 -footprint->parts[CH_PART_FREE].used > diff->in_use_delta / 2;
	for (size_t i = 0; footprint->has_used && i <= last; i += last)
		churn.slack = CH_MAX(churn.slack, (double)ch_used_free_bytes(&snapshots[i]->account));
	return churn;
}

enum ch_reason ch_churn_doubt(const struct ch_churn *churn, const struct ch_diff *diff,
                              const struct ch_suspect *suspect)
{
	if (ch_diff_has_trends(diff) && suspect->trend == CH_TREND_STEADY)
		return CH_REASON_NONE;
	double bytes = (double)suspect->delta.bytes, blocks = (double)CH_MAX(suspect->delta.count, 1);
	if (blocks < FEW_BLOCKS && bytes < LEAST_BYTES)
		return CH_REASON_SMALL;
	// What is leaked does not come back.
	if (ch_node_is_leaked(suspect->node) && blocks >= FEW_BLOCKS)
		return CH_REASON_NONE;
	if (bytes < STANDS_OUT * churn->lost)
		return CH_REASON_CHURN;
	double unrest = CH_MAX(churn->lost / bytes, (churn->lost_blocks - FEW_BLOCKS) / blocks);
	bool is_alone = churn->gained - bytes <= QUIET * bytes;
	bool is_quiet = is_alone && unrest <= QUIET;
	if (churn->is_reuse ? !is_quiet || bytes > LEFTOVERS
	                    : !is_quiet && churn->slack > CH_MAX(bytes, LEFTOVERS))
		return CH_REASON_REUSE;
	bool is_small = bytes < FAIR_PART * (double)diff->in_use_before;
	bool is_minor = bytes * STANDS_OUT * STANDS_OUT < churn->gained;
	return is_small && (unrest * FAR_ABOVE > 1 || is_minor) ? CH_REASON_SMALL : CH_REASON_NONE;
}
