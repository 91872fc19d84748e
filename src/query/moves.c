// A snapshot does not say which block is which. So what one owner lost is matched with like blocks
// that another gained, in passes from the strictest likeness to the loosest. A match never hides
// growth of the whole, since it takes as much from a loss as from a gain.
#include "src/query/moves.h"

#include <string.h>

enum {
	NEAR = 8 // two figures are near when they differ by at most one part in this many
};

enum amount {
	SAME_AMOUNT,
	NEAR_AMOUNT,
	ANY_AMOUNT
};

struct pass {
	enum amount amount;
	bool ignores_names; // a block may lose its type, or gain one, with its new owner
};

// What a share lost or gained, and has not been matched yet.
struct change {
	struct ch_share *share;
	struct ch_tally rest;
	bool is_loss;
	ch_name name;
	uint64_t size; // the mean of its blocks; then the least of those that are near it
};

typedef CH_ARRAY(struct change) changes;

static bool are_near(uint64_t a, uint64_t b)
{
	return CH_MAX(a, b) - CH_MIN(a, b) <= CH_MAX(a, b) / NEAR;
}

static int compare_kinds(const struct change *a, const struct change *b)
{
	return a->name != b->name ? CH_COMPARE(a->name, b->name) : CH_COMPARE(a->size, b->size);
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	int order = compare_kinds(a, b);
	order =
	    order ?: ch_compare_largest(a->rest, a->share->node->path, b->rest, b->share->node->path);
	return order ?: CH_COMPARE(a->share->name, b->share->name);
}

// Drops what is settled, and puts like blocks together, the most bytes first.
static void sort_by_kind(changes *list, struct pass pass)
{
	size_t kept = 0;
	CH_FOR_EACH (change, list) {
		if (!change->rest.count || !change->rest.bytes)
			continue;
		change->name = pass.ignores_names ? 0 : change->share->name;
		change->size = change->rest.bytes / change->rest.count;
		list->items[kept++] = *change;
	}
	list->count = kept;
	CH_SORT(list, compare_changes);
	for (size_t i = 1; pass.amount != SAME_AMOUNT && i < kept; i++) {
		struct change *before = &list->items[i - 1], *change = &list->items[i];
		if (before->name == change->name && are_near(before->size, change->size))
			change->size = before->size;
	}
	CH_SORT(list, compare_changes);
}

static void add_to_share(struct ch_share *share, size_t column, struct ch_tally tally,
                         uint64_t waste)
{
	struct ch_sums *own[] = {&share->sums[column], &share->node->sums[column]};
	for (size_t i = 0; i < CH_LENGTH(own); i++) {
		ch_tally_add(&own[i]->self, tally);
		own[i]->self_waste += waste;
	}
	for (struct ch_tree_node *node = share->node; node; node = node->parent) {
		ch_tally_add(&node->sums[column].total, tally);
		node->sums[column].total_waste += waste;
	}
}

static void move(struct change *from, struct change *to, size_t column, struct ch_moves *moves)
{
	struct ch_tally tally = {CH_MIN(from->rest.count, to->rest.count),
	                         CH_MIN(from->rest.bytes, to->rest.bytes)};
	struct ch_tally taken = {-tally.count, -tally.bytes};
	const struct ch_sums *held = &from->share->sums[column];
	uint64_t waste =
	    (uint64_t)((double)held->self_waste * ((double)tally.bytes / (double)held->self.bytes));
	waste = CH_MIN(waste, held->self_waste);
	ch_tally_add(&from->rest, taken);
	ch_tally_add(&to->rest, taken);
	add_to_share(from->share, column, taken, -waste);
	add_to_share(to->share, column, tally, waste);
	if (column || from->share->node == to->share->node)
		return;
	from->share->moved_in -= (int64_t)tally.bytes;
	to->share->moved_in += (int64_t)tally.bytes;
	ch_tally_add(&moves->total, tally);
	if (tally.bytes > moves->largest)
		*moves = (struct ch_moves){moves->total, from->share->node, to->share->node, tally.bytes};
}

static bool can_match(const struct change *from, const struct change *to, struct pass pass)
{
	if (pass.ignores_names && from->share->is_typed && to->share->is_typed)
		return false;
	if (pass.amount == SAME_AMOUNT)
		return from->rest.bytes == to->rest.bytes && from->rest.count == to->rest.count;
	return pass.amount == ANY_AMOUNT || are_near(from->rest.bytes, to->rest.bytes);
}

static bool is_open(const struct change *change, bool is_loss)
{
	return change->is_loss == is_loss && change->rest.count && change->rest.bytes;
}

static void match(changes *list, size_t column, struct pass pass, struct ch_moves *moves)
{
	sort_by_kind(list, pass);
	for (size_t loss = 0, gain = 0; loss < list->count && gain < list->count;) {
		struct change *from = &list->items[loss], *to = &list->items[gain];
		bool has_both = is_open(from, true) && is_open(to, false);
		if (has_both && !compare_kinds(from, to) && can_match(from, to, pass))
			move(from, to, column, moves);
		else if (has_both ? loss < gain : !is_open(from, true))
			loss++;
		else
			gain++;
	}
}

static void net_column(struct ch_shares *shares, size_t column, struct ch_moves *moves)
{
	static const struct pass passes[] = {{SAME_AMOUNT, false},
	                                     {SAME_AMOUNT, true},
	                                     {NEAR_AMOUNT, false},
	                                     {NEAR_AMOUNT, true},
	                                     {ANY_AMOUNT, false}};
	changes list = {0};
	CH_FOR_EACH (share, &shares->list) {
		struct ch_delta delta =
		    ch_delta_of(share->sums[column].self, share->sums[shares->width - 1].self);
		if ((delta.count < 0) == (delta.bytes < 0))
			CH_PUSH(&list, (struct change){.share = share,
			                               .rest = {llabs(delta.count), llabs(delta.bytes)},
			                               .is_loss = delta.bytes < 0});
	}
	// In a series, the ups and downs of one owner would be taken out of another's steady rise.
	for (size_t i = 0; i < CH_LENGTH(passes); i++) {
		if (passes[i].amount != ANY_AMOUNT || shares->width == 2)
			match(&list, column, passes[i], moves);
	}
	CH_ARRAY_RELEASE(&list);
}

struct ch_moves ch_net_moves(struct ch_shares *shares)
{
	struct ch_moves moves = {0};
	for (size_t column = 0; column + 1 < shares->width; column++)
		net_column(shares, column, &moves);
	return moves;
}
