#include "src/query/shares.h"

static struct ch_share *share_of(struct ch_shares *shares, struct ch_map *places,
                                 struct ch_tree_node *node, ch_name name)
{
	union ch_value *place = ch_map_at(places, ch_key_pair(node->index, name));
	if (!place->number) {
		struct ch_sums *sums = ch_arena_alloc(&shares->arena, shares->width, sizeof(*sums));
		CH_PUSH(&shares->list, (struct ch_share){.node = node, .name = name, .sums = sums});
		place->number = shares->list.count;
	}
	return &shares->list.items[place->number - 1];
}

// Of objects with no type, the name of the pool often says most.
static ch_name name_of(struct ch_shares *shares, const struct ch_snapshot *snapshot,
                       const struct ch_row *row)
{
	const char *text = ch_snapshot_text(snapshot, row->type ?: row->class);
	if (row->type || !row->class || !row->objects)
		return ch_names_add(&shares->names, text);
	CH_AUTO_FREE char *with_pool =
	    ch_format("%s in %s", text, ch_snapshot_text(snapshot, row->pool));
	return ch_names_add(&shares->names, with_pool);
}

void ch_shares_collect(const struct ch_tree *tree, const struct ch_snapshot *const *snapshots,
                       struct ch_shares *shares)
{
	shares->width = tree->width;
	CH_AUTO_MAP places = {0};
	for (size_t column = 0; column < tree->width; column++) {
		const struct ch_snapshot *snapshot = snapshots[column];
		CH_FOR_EACH (row, &snapshot->rows) {
			struct ch_share *share =
			    share_of(shares, &places, tree->by_owner.items[column][row->owner],
			             name_of(shares, snapshot, row));
			share->is_typed |= row->type != 0;
			share->is_indirect_leak |= row->state == CH_STATE_LEAKED_INDIRECT;
			share->module = ch_snapshot_text(snapshot, row->module);
			ch_tally_add(&share->sums[column].self, row->tally);
			share->sums[column].self_waste += row->waste;
		}
	}
}

void ch_shares_release(struct ch_shares *shares)
{
	CH_ARRAY_RELEASE(&shares->list);
	ch_names_release(&shares->names);
	ch_arena_release(&shares->arena);
}
