#include "src/query/new_blocks.h"

#include "src/query/ranking.h"

#include <string.h>

// A pid alone proves little, since it is 1 in every container. A library may have been unloaded and
// loaded elsewhere, so the same process is one in which most have stayed where they were.
static bool has_same_layout(const struct ch_snapshot *old, const struct ch_snapshot *new)
{
	CH_AUTO_MAP paths = {0};
	CH_AUTO_MAP places = {0};
	CH_FOR_EACH (module, &old->modules) {
		const char *path = ch_snapshot_text(old, module->path);
		uint64_t hash = ch_hash_bytes(path, strlen(path));
		ch_map_at(&paths, hash)->number = ch_map_at(&places, hash ^ module->start)->number = true;
	}
	size_t common = 0, stayed = 0;
	CH_FOR_EACH (module, &new->modules) {
		const char *path = ch_snapshot_text(new, module->path);
		uint64_t hash = ch_hash_bytes(path, strlen(path));
		common += ch_map_get(&paths, hash).number;
		stayed += ch_map_get(&places, hash ^ module->start).number;
	}
	return !common || 2 * stayed > common;
}

static bool have_same_program(const struct ch_snapshot *old, const struct ch_snapshot *new)
{
	const char *a = ch_snapshot_text(old, old->program), *b = ch_snapshot_text(new, new->program);
	// The path of a file that has been replaced may have a suffix.
	return ch_starts_with(a, b) || ch_starts_with(b, a);
}

const char *ch_new_blocks_obstacle(const struct ch_snapshot *old, const struct ch_snapshot *new)
{
	if (old->sites.is_profile || new->sites.is_profile)
		return "a heap profile holds no blocks";
	if (!old->allocators.count || !new->allocators.count)
		return "an input has no heap";
	if (!old->pid || !new->pid)
		return "an input does not say which process it is of";
	if (old->pid != new->pid || !have_same_program(old, new) || !has_same_layout(old, new))
		return "the inputs are of separate runs, whose addresses have nothing in common";
	if (!old->has_blocks || !new->has_blocks)
		return "a snapshot holds only totals, unless it is made with `snap --graph`";
	if (!old->complete)
		return "the earlier input is partial, so blocks may be missing from it";
	if (new->slabs.count &&
	    (old->predates_pools || ch_warnings_have(&old->warnings, CH_WARNING_DAMAGED_POOL)))
		return "the earlier input does not see into the pools of the later";
	return NULL;
}

// Otherwise one block may have a different type in each.
static bool are_typed_alike(const struct ch_snapshot *old, const struct ch_snapshot *new)
{
	CH_AUTO_MAP statuses = {0};
	CH_FOR_EACH (module, &old->modules)
		ch_map_at(&statuses, module->start)->number = module->debug;
	CH_FOR_EACH (module, &new->modules) {
		uint64_t status = ch_map_get(&statuses, module->start).number;
		if (status && module->debug && status != module->debug)
			return false;
	}
	return ch_has_older_owners(old) == ch_has_older_owners(new);
}

// By row, a hash of its type; 0 if that is unknown. One element may later be seen to be several.
static uint64_t *hash_types(const struct ch_snapshot *snapshot)
{
	uint64_t *hashes = ch_alloc(ch_snapshot_row_count(snapshot), sizeof(*hashes));
	for (size_t i = 0; i < ch_snapshot_row_count(snapshot); i++) {
		const struct ch_row *row = ch_snapshot_row(snapshot, i);
		const char *type = ch_snapshot_text(snapshot, row->type);
		if (row->type && !ch_row_is_of_slabs(row))
			hashes[i] = ch_hash_bytes(type, strlen(type) - (ch_ends_with(type, "[]") ? 2 : 0));
	}
	return hashes;
}

// A block may be taken for a slab in one input and not in the other.
static bool has_extent(const struct ch_snapshot *snapshot, struct ch_range extent)
{
	const struct ch_snapshot_slab *slab = ch_snapshot_slab_at(snapshot, extent.start);
	ch_block block = ch_blocks_search(&snapshot->live, extent.start);
	if (!slab && block == CH_NO_BLOCK)
		return false;
	struct ch_range found = slab ? slab->extent : ch_shown_extent(snapshot, block);
	return found.start == extent.start && found.end == extent.end;
}

bool *ch_new_blocks_flag(const struct ch_snapshot *old, const struct ch_snapshot *new)
{
	bool *is_new = ch_alloc_column(new->live.count, sizeof(*is_new));
	CH_AUTO_FREE uint64_t *old_types = hash_types(old);
	CH_AUTO_FREE uint64_t *new_types = hash_types(new);
	bool compares_types = are_typed_alike(old, new);
	for (ch_block block = 0, was = 0; block < new->live.count; block++) {
		uint64_t address = new->live.address[block];
		while (was < old->live.count && old->live.address[was] < address)
			was++;
		if (was < old->live.count && old->live.address[was] == address &&
		    ch_blocks_size(&old->live, was) == ch_blocks_size(&new->live, block)) {
			uint64_t before = old_types[old->row[was]], after = new_types[new->row[block]];
			is_new[block] = compares_types && before && after && before != after;
		} else {
			bool may_be_slab = old->slabs.count || new->slabs.count;
			is_new[block] = !may_be_slab || !has_extent(old, ch_shown_extent(new, block));
		}
	}
	return is_new;
}

static void sample_rows(const struct ch_snapshot *snapshot, const bool *is_new,
                        struct ch_new_sample *rows)
{
	for (ch_block block = 0; block < snapshot->live.count; block++) {
		struct ch_tally tally = is_new[block] ? ch_mixed_total(ch_mixed_of_block(snapshot, block))
		                                      : (struct ch_tally){0};
		struct ch_new_sample *row = &rows[snapshot->row[block]];
		ch_tally_add(&row->all, tally);
		if (tally.count && row->example_count < CH_NEW_EXAMPLES)
			row->examples[row->example_count++] = block;
	}
}

static bool is_beneath(const struct ch_tree_node *node, const struct ch_tree_node *above)
{
	while (node && node != above)
		node = node->parent;
	return node;
}

static struct ch_new_sample sample_node(const struct ch_snapshot *snapshot,
                                        struct ch_tree_node *const *nodes,
                                        const struct ch_new_sample *rows,
                                        const struct ch_tree_node *node)
{
	struct ch_new_sample sample = {0};
	ch_ranking ranking = {0};
	for (size_t i = 0; i < ch_snapshot_row_count(snapshot); i++) {
		if (rows[i].all.count && is_beneath(nodes[ch_snapshot_row(snapshot, i)->owner], node)) {
			ch_tally_add(&sample.all, rows[i].all);
			CH_PUSH(&ranking, (struct ch_ranked){rows[i].all.bytes, i});
		}
	}
	ch_ranking_sort_page(&ranking, 0, CH_NEW_EXAMPLES);
	for (size_t turn = 0; turn < CH_NEW_EXAMPLES; turn++) {
		for (size_t i = 0; i < ranking.count && sample.example_count < CH_NEW_EXAMPLES; i++) {
			const struct ch_new_sample *row = &rows[ranking.items[i].block];
			if (turn < row->example_count)
				sample.examples[sample.example_count++] = row->examples[turn];
		}
	}
	CH_ARRAY_RELEASE(&ranking);
	return sample;
}

struct ch_new_samples *ch_new_samples_create(const struct ch_diff *diff,
                                             const struct ch_snapshot *const *snapshots)
{
	const struct ch_snapshot *old = snapshots[0], *new = snapshots[diff->count - 1];
	struct ch_new_samples *samples =
	    ch_alloc(1, sizeof(*samples) + diff->suspects.count * sizeof(*samples->by_suspect));
	samples->snapshot = new;
	samples->obstacle = ch_new_blocks_obstacle(old, new);
	if (samples->obstacle || !diff->suspects.count)
		return samples;
	CH_AUTO_FREE bool *is_new = ch_new_blocks_flag(old, new);
	CH_AUTO_FREE struct ch_new_sample *rows = ch_alloc(ch_snapshot_row_count(new), sizeof(*rows));
	sample_rows(new, is_new, rows);
	for (size_t i = 0; i < diff->suspects.count; i++) {
		const struct ch_tree_node *node = diff->suspects.items[i].node;
		if (node)
			samples->by_suspect[i] =
			    sample_node(new, diff->tree->by_owner.items[diff->count - 1], rows, node);
	}
	return samples;
}
