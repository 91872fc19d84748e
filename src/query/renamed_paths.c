// A snapshot does not say which block is which. So what one owner has more of in the older
// snapshot is matched with like blocks that another owner has more of in the newer one.
#include "src/query/renamed_paths.h"

#include "src/query/totals.h"

#include <string.h>

// The strictest first. A block's type may have changed with its owner.
enum likeness {
	SAME_TYPE_AND_TALLY,
	SAME_TALLY,
	SAME_TYPE,
	SAME_SIZE,
	LEFT_OVER, // any blocks, if one snapshot lacks one of the two owners with its type
	LIKENESS_COUNT,
};

// The blocks of one owner and type. Once settled, only the side that has more has any.
struct share {
	struct ch_tree_node *node;
	uint64_t type; // a hash of its name, and of whether the blocks are leaked
	struct ch_tally older, newer;
	bool is_shared; // both snapshots have some, so a difference may well be growth
	uint64_t key;   // equal for those that are alike
};

typedef CH_ARRAY(struct share) shares;

static void add_rows(struct ch_tree_node *const *by_owner, const struct ch_snapshot *snapshot,
                     bool is_older, shares *list, struct ch_map *places)
{
	CH_FOR_EACH (row, &snapshot->rows) {
		struct ch_tree_node *node = by_owner[row->owner];
		const char *name = ch_row_type(snapshot, row);
		uint64_t type = ch_hash_bytes(name, strlen(name)) + ch_state_is_leaked(row->state);
		uint64_t parts[] = {node->index, type}, key = ch_hash_bytes(parts, sizeof(parts));
		if (!ch_map_get(places, key).number) {
			CH_PUSH(list, (struct share){.node = node, .type = type});
			ch_map_at(places, key)->number = list->count;
		}
		struct share *share = &list->items[ch_map_get(places, key).number - 1];
		ch_tally_add(is_older ? &share->older : &share->newer, row->tally);
	}
}

// Takes from both what they have in common, and returns that.
static struct ch_tally settle(struct ch_tally *a, struct ch_tally *b)
{
	struct ch_tally common = {CH_MIN(a->count, b->count), CH_MIN(a->bytes, b->bytes)};
	*a = (struct ch_tally){a->count - common.count, a->bytes - common.bytes};
	*b = (struct ch_tally){b->count - common.count, b->bytes - common.bytes};
	return common;
}

static struct ch_tally rest_of(const struct share *share)
{
	return share->older.bytes ? share->older : share->newer;
}

static uint64_t key_of(const struct share *share, enum likeness likeness)
{
	struct ch_tally rest = rest_of(share);
	uint64_t parts[LIKENESS_COUNT][3] = {
	    [SAME_TYPE_AND_TALLY] = {share->type, rest.count, rest.bytes},
	    [SAME_TALLY] = {rest.count, rest.bytes},
	    [SAME_TYPE] = {share->type},
	    [SAME_SIZE] = {rest.bytes / CH_MAX(rest.count, 1)},
	};
	return ch_hash_bytes(parts[likeness], sizeof(parts[likeness]));
}

static int compare_shares(const void *left, const void *right)
{
	const struct share *a = left, *b = right;
	if (a->key != b->key)
		return CH_COMPARE(a->key, b->key);
	if (a->is_shared != b->is_shared)
		return CH_COMPARE(a->is_shared, b->is_shared);
	return ch_compare_largest(rest_of(a), a->node->path, rest_of(b), b->node->path);
}

static void move(struct ch_tree_node *from, struct ch_tree_node *to, size_t column,
                 struct ch_tally tally)
{
	struct ch_tally taken = {-tally.count, -tally.bytes};
	ch_tally_add(&from->sums[column].self, taken);
	ch_tally_add(&to->sums[column].self, tally);
	for (; from; from = from->parent)
		ch_tally_add(&from->sums[column].total, taken);
	for (; to; to = to->parent)
		ch_tally_add(&to->sums[column].total, tally);
}

static void match(shares *list, size_t column, enum likeness likeness)
{
	CH_FOR_EACH (share, list)
		share->key = key_of(share, likeness);
	CH_SORT(list, compare_shares);
	size_t next = 0;
	CH_FOR_EACH (from, list) {
		while (from->older.bytes && next < list->count && list->items[next].key <= from->key) {
			struct share *to = &list->items[next];
			bool may_be_real = likeness == LEFT_OVER && from->is_shared && to->is_shared;
			if (to->key < from->key || !to->newer.bytes || may_be_real)
				next++;
			else
				move(from->node, to->node, column, settle(&from->older, &to->newer));
		}
	}
}

static void match_column(struct ch_tree *tree, const struct ch_snapshot *const *snapshots,
                         size_t column, size_t newer)
{
	shares list = {0};
	CH_AUTO_MAP places = {0};
	add_rows(tree->by_owner.items[column], snapshots[column], true, &list, &places);
	add_rows(tree->by_owner.items[newer], snapshots[newer], false, &list, &places);
	CH_FOR_EACH (share, &list)
		share->is_shared = settle(&share->older, &share->newer).count;
	for (enum likeness likeness = 0; likeness < LIKENESS_COUNT; likeness++)
		match(&list, column, likeness);
	CH_ARRAY_RELEASE(&list);
}

bool ch_match_renamed_paths(struct ch_tree *tree, const struct ch_snapshot *const *snapshots,
                            const bool *is_older)
{
	size_t newer = 0;
	while (newer < tree->width && (!snapshots[newer]->rows.count || is_older[newer]))
		newer++;
	bool has_both = false;
	for (size_t i = 0; newer < tree->width && i < tree->width; i++) {
		if (!is_older[i])
			continue;
		match_column(tree, snapshots, i, newer);
		has_both = true;
	}
	return has_both;
}
