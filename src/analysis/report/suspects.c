// A suspect is the deepest owner that explains most of the growth beneath it.
//
// An owner is taken together with its elements ("[]"), which are never suspects themselves. What
// lies beneath those are its members. The search goes down from each root while a few members
// carry most of the gain, and it stops early at a container that gained elements in step with
// them: more sessions, each with a buffer, are the fault of the table of sessions.
//
// A gain counts only what grew, so that a member which shrank hides nothing. With three or more
// snapshots it leaves out what merely went up and down.
#include "src/analysis/report/suspects.h"

#include <string.h>

#define MOST_OF_THE_GAIN 0.8
#define BIG_MEMBER 0.1
#define IN_STEP 0.6
#define WORTH_NAMING 0.05

enum {
	MOST_BIG_MEMBERS = 5
};

typedef CH_ARRAY(const struct ch_tree_node *) nodes;

struct search {
	const struct ch_tree *tree;
	size_t last;      // the newest snapshot
	double *gain;     // by node, with everything beneath it
	uint64_t *series; // scratch, by snapshot
	ch_suspects *found;
};

// An owner together with its elements.
struct holding {
	struct ch_tally before, after;
	nodes members;
};

static void gather(const struct search *search, const struct ch_tree_node *node,
                   struct holding *holding)
{
	ch_tally_add(&holding->before, node->sums[0].self);
	ch_tally_add(&holding->after, node->sums[search->last].self);
	CH_FOR_EACH (child, &node->children) {
		if ((*child)->kind == CH_OWNER_ELEMENTS)
			gather(search, *child, holding);
		else
			CH_PUSH(&holding->members, *child);
	}
}

static enum ch_trend trend_of(const struct search *search, const struct ch_tree_node *node,
                              bool total)
{
	for (size_t i = 0; i <= search->last; i++)
		search->series[i] = total ? node->sums[i].total.bytes : node->sums[i].self.bytes;
	return ch_trend_of(search->series, search->last + 1);
}

static void weigh(struct search *search)
{
	for (size_t i = search->tree->nodes.count; i-- > 0;) {
		const struct ch_tree_node *node = search->tree->nodes.items[i];
		if (trend_of(search, node, false) < CH_TREND_NOISE)
			search->gain[i] +=
			    (double)ch_delta_of(node->sums[0].self, node->sums[search->last].self).bytes;
		if (node->parent)
			search->gain[node->parent->index] += search->gain[i];
	}
}

// How much of what there is now is new.
static double new_share(uint64_t before, uint64_t after)
{
	return after > before ? (double)(after - before) / (double)after : 0;
}

// Spare capacity is left out: it jumps when a vector doubles, and hides growth when one is
// reserved.
static uint64_t used_bytes(const struct ch_sums *sums)
{
	return sums->self.bytes - CH_MIN(sums->self_waste, sums->self.bytes);
}

// A smart pointer that was set holds one object, which is no growth in number.
static bool holds_one_object(const struct ch_tree_node *node, const struct holding *holding)
{
	const char *type = node->declared_type;
	return holding->after.count <= 2 && !strstr(type, "[]") &&
	       (ch_starts_with(type, "std::unique_ptr<") || ch_starts_with(type, "std::shared_ptr<"));
}

static bool gained_elements_in_step(const struct search *search, const struct ch_tree_node *node,
                                    const struct holding *holding, const nodes *big)
{
	uint64_t before = 0, after = 0;
	CH_FOR_EACH (member, big) {
		// ".cache" lies in the owner itself, not in what the owner points to.
		if ((*member)->parent == node && (*member)->label[0] == '.')
			return false;
		before += (*member)->sums[0].total.bytes;
		after += (*member)->sums[search->last].total.bytes;
	}
	double by_count = new_share(holding->before.count, holding->after.count);
	double by_bytes = new_share(used_bytes(&node->sums[0]), used_bytes(&node->sums[search->last]));
	double elements = CH_MAX(by_count, by_bytes);
	return elements > 0 && elements >= IN_STEP * new_share(before, after) &&
	       !holds_one_object(node, holding);
}

static double gain_of(const struct search *search, const nodes *members)
{
	double gain = 0;
	CH_FOR_EACH (member, members)
		gain += search->gain[(*member)->index];
	return gain;
}

// Chooses the members to go down into. False when the owner itself is the suspect.
static bool choose_members(const struct search *search, const struct ch_tree_node *node,
                           const struct holding *holding, nodes *chosen)
{
	double gain = search->gain[node->index];
	bool is_group = node->kind == CH_OWNER_PROCESS || node->kind == CH_OWNER_GROUP;
	CH_FOR_EACH (member, &holding->members) {
		if (is_group || search->gain[(*member)->index] >= BIG_MEMBER * gain)
			CH_PUSH(chosen, *member);
	}
	// A group such as "(anonymous memory)" is the best name there is for what it holds itself.
	if (is_group)
		return !node->parent || strcmp(node->path, "stack") == 0 ||
		       gain_of(search, chosen) >= gain / 2;
	return chosen->count <= MOST_BIG_MEMBERS &&
	       gain_of(search, chosen) >= MOST_OF_THE_GAIN * gain &&
	       !gained_elements_in_step(search, node, holding, chosen);
}

// Recursion is bounded by the depth of the tree.
static void descend(struct search *search, const struct ch_tree_node *node)
{
	if (search->gain[node->index] <= 0)
		return;
	struct holding holding = {0};
	nodes chosen = {0};
	gather(search, node, &holding);
	struct ch_delta delta = ch_node_delta(search->tree, node);
	if (choose_members(search, node, &holding, &chosen)) {
		CH_FOR_EACH (member, &chosen)
			descend(search, *member);
	} else if (delta.bytes > 0) {
		CH_PUSH(search->found, (struct ch_suspect){node, delta, trend_of(search, node, true)});
	}
	CH_ARRAY_RELEASE(&chosen);
	CH_ARRAY_RELEASE(&holding.members);
}

static int compare_suspects(const void *left, const void *right)
{
	const struct ch_suspect *a = left, *b = right;
	if (a->trend != b->trend)
		return CH_COMPARE(a->trend, b->trend);
	if (a->delta.bytes != b->delta.bytes)
		return CH_COMPARE(b->delta.bytes, a->delta.bytes);
	return strcmp(a->node->path, b->node->path);
}

uint64_t ch_suspects_find(const struct ch_tree *tree, ch_suspects *suspects)
{
	CH_AUTO_FREE double *gain = ch_alloc(tree->nodes.count, sizeof(*gain));
	CH_AUTO_FREE uint64_t *series = ch_alloc(tree->width, sizeof(*series));
	struct search search = {tree, tree->width - 1, gain, series, suspects};
	weigh(&search);
	descend(&search, tree->nodes.items[0]);
	CH_SORT(suspects, compare_suspects);

	// Each is measured against the largest that is at least as steady, so that a jump elsewhere
	// does not drown a slow leak.
	int64_t growth = 0, largest = 0;
	size_t kept = 0;
	CH_FOR_EACH (suspect, suspects) {
		growth += suspect->delta.bytes;
		largest = CH_MAX(largest, suspect->delta.bytes);
		if ((double)suspect->delta.bytes >= WORTH_NAMING * (double)largest)
			suspects->items[kept++] = *suspect;
	}
	suspects->count = kept;
	return CH_MAX(growth, ch_node_delta(tree, tree->nodes.items[0]).bytes);
}
