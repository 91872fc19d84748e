// A suspect is the deepest owner that explains most of the growth beneath it.
//
// An owner is taken together with its elements ("[]"), which are never suspects themselves. What
// lies beneath those are its members. The search goes down from each root while a few members
// carry most of the gain, and it stops early at a container that gained elements in step with
// them: more sessions, each with a buffer, are the fault of the table of sessions.
//
// A gain counts only what grew, so that a member which shrank hides nothing. With three or more
// snapshots it leaves out what merely went up and down.
#include "src/query/suspects.h"

#include <string.h>

#define MOST_OF_THE_GAIN 0.8
#define NEARLY_ALL 0.97
#define BIG_MEMBER 0.1
#define IN_STEP 0.6
#define MANY_TIMES 4
#define REALLOCATION 1.4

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

// How much of something there was in the first snapshot, and is in the last.
struct amount {
	double before, after;
};

// An owner together with its elements.
struct holding {
	struct amount count, bytes;
	nodes members;
};

// Spare capacity is left out: it jumps when a vector doubles, and hides growth when one is
// reserved.
static uint64_t used_bytes(const struct ch_sums *sums, bool total)
{
	uint64_t bytes = total ? sums->total.bytes : sums->self.bytes;
	return bytes - CH_MIN(total ? sums->total_waste : sums->self_waste, bytes);
}

static void add_used(const struct search *search, const struct ch_tree_node *node, bool total,
                     struct amount *amount)
{
	amount->before += (double)used_bytes(&node->sums[0], total);
	amount->after += (double)used_bytes(&node->sums[search->last], total);
}

static void gather(const struct search *search, const struct ch_tree_node *node,
                   struct holding *holding)
{
	holding->count.before += (double)node->sums[0].self.count;
	holding->count.after += (double)node->sums[search->last].self.count;
	add_used(search, node, false, &holding->bytes);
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

static bool keeps_doubling(const struct search *search, const struct ch_tree_node *node)
{
	size_t rises = 0;
	for (size_t i = 1; i <= search->last; i++) {
		struct ch_tally before = node->sums[i - 1].total, after = node->sums[i].total;
		if (after.count != before.count || after.bytes < before.bytes)
			return false;
		rises += (double)after.bytes > REALLOCATION * (double)before.bytes;
	}
	return rises >= 2;
}

// A buffer that fills steadily is reallocated in jumps.
static enum ch_trend suspect_trend(const struct search *search, const struct ch_tree_node *node)
{
	enum ch_trend trend = trend_of(search, node, true);
	if (trend != CH_TREND_STEP)
		return trend;
	for (size_t i = 0; i <= search->last; i++)
		search->series[i] = used_bytes(&node->sums[i], true);
	bool fills = ch_trend_of(search->series, search->last + 1) == CH_TREND_STEADY;
	return fills || keeps_doubling(search, node) ? CH_TREND_STEADY : trend;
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

// Elements are to blame when they grew by a larger factor in number than in what each holds.
static bool is_in_step(struct amount elements, struct amount held)
{
	if (elements.after <= elements.before)
		return false;
	if (elements.after >= MANY_TIMES * elements.before)
		return true;
	double factor = elements.after / elements.before;
	return held.before > 0 ? factor * factor >= held.after / held.before
	                       : 1 - 1 / factor >= IN_STEP;
}

// A pointer that was set holds one object, which is no growth in number.
static bool holds_one_object(const struct ch_tree_node *node, const struct holding *holding)
{
	const char *type = node->declared_type;
	if (*type && type[strlen(type) - 1] == '*')
		return holding->count.after <= 1 && !strstr(node->type, "[]");
	return holding->count.after <= 2 && !strstr(type, "[]") &&
	       (ch_starts_with(type, "std::unique_ptr<") || ch_starts_with(type, "std::shared_ptr<"));
}

// "Dir" is in "Dir", "Dir[]" and "std::map<int, Dir> node".
static bool stores(const char *type, const char *name, size_t length)
{
	const char *end = strstr(type, "> buffer");
	end = end ? end : strstr(type, "> node");
	if (!end)
		return strncmp(type, name, length) == 0 && (!type[length] || type[length] == '[');
	if ((size_t)(end - type) <= length)
		return false;
	const char *start = end - length;
	return strncmp(start, name, length) == 0 && strchr("< ", start[-1]);
}

static bool holds_type(const struct ch_tree_node *node, const char *name, size_t length)
{
	CH_FOR_EACH (child, &node->children) {
		if (((*child)->kind == CH_OWNER_ELEMENTS || (*child)->label[0] == '.') &&
		    holds_type(*child, name, length))
			return true;
	}
	return stores(node->type, name, length);
}

// "Dir.children" holds more of "Dir".
static bool is_recursive(const struct ch_tree_node *member)
{
	size_t length = strcspn(member->label, ".");
	return length && member->label[length] && holds_type(member, member->label, length);
}

static bool gained_elements_in_step(const struct search *search, const struct ch_tree_node *node,
                                    const struct holding *holding, const nodes *big)
{
	struct amount held = {0}, branches = holding->bytes, own = {0};
	size_t big_branches = 0;
	CH_FOR_EACH (member, big) {
		// ".cache" lies in the owner itself, not in what the owner points to.
		if ((*member)->parent == node && (*member)->label[0] == '.')
			return false;
		bool is_branch = is_recursive(*member);
		big_branches += is_branch;
		if (!is_branch || big->count == 1)
			add_used(search, *member, true, &held);
	}
	// The nodes of a tree are all elements of its root, unless one member alone says it better.
	CH_FOR_EACH (member, &holding->members) {
		if (is_recursive(*member))
			add_used(search, *member, true, &branches);
	}
	if (big_branches == big->count
	        ? big_branches > 1
	        : branches.after > holding->bytes.after && is_in_step(branches, held))
		return true;
	add_used(search, node, false, &own);
	return (is_in_step(holding->count, held) || is_in_step(holding->bytes, held) ||
	        is_in_step(own, held)) &&
	       !holds_one_object(node, holding);
}

static double gain_of(const struct search *search, const nodes *members)
{
	double gain = 0;
	CH_FOR_EACH (member, members)
		gain += search->gain[(*member)->index];
	return gain;
}

static bool members_explain(const struct search *search, const struct ch_tree_node *node,
                            const struct holding *holding, const nodes *big)
{
	double gain = search->gain[node->index], largest = 0;
	// A group is the best name there is for what it holds itself, or for leaks of many sizes.
	if (node->kind == CH_OWNER_GROUP)
		return gain_of(search, big) >= gain / 2;
	CH_FOR_EACH (member, big)
		largest = CH_MAX(largest, search->gain[(*member)->index]);
	bool are_few =
	    big->count <= MOST_BIG_MEMBERS && gain_of(search, big) >= MOST_OF_THE_GAIN * gain;
	bool one_leads =
	    largest > gain / 2 && gain_of(search, &holding->members) >= MOST_OF_THE_GAIN * gain;
	return (are_few || one_leads) && !gained_elements_in_step(search, node, holding, big);
}

// Chooses the members to go down into. False when the owner itself is the suspect.
static bool choose_members(const struct search *search, const struct ch_tree_node *node,
                           const struct holding *holding, nodes *chosen)
{
	double least = BIG_MEMBER * search->gain[node->index];
	CH_FOR_EACH (member, &holding->members) {
		if (search->gain[(*member)->index] >= least)
			CH_PUSH(chosen, *member);
	}
	if (node->parent && !members_explain(search, node, holding, chosen))
		return false;
	// A jump in one member does not drown a slow leak in another.
	bool is_group = !node->parent || node->kind == CH_OWNER_GROUP;
	bool jumped = suspect_trend(search, node) != CH_TREND_STEADY && search->last > 1;
	CH_FOR_EACH (member, &holding->members) {
		if (search->gain[(*member)->index] < least &&
		    (is_group || (jumped && suspect_trend(search, *member) == CH_TREND_STEADY)))
			CH_PUSH(chosen, *member);
	}
	return true;
}

static void accuse(struct search *search, const struct ch_tree_node *node, struct ch_delta delta)
{
	struct ch_suspect suspect = ch_suspect_named(CH_SUSPECT_HEAP, node->path);
	suspect.node = node;
	suspect.delta = delta;
	suspect.weight = delta.bytes;
	suspect.trend = suspect_trend(search, node);
	suspect.declared_type = node->declared_type;
	suspect.declaration = (struct ch_source_line){node->file, node->line};
	CH_PUSH(search->found, suspect);
}

// Several offsets say less than the one above them, and may be parts of one thing, as the two
// tables of a hash map are while it is resized.
static bool splits_offset(const struct search *search, const struct ch_tree_node *node,
                          const nodes *chosen)
{
	return ch_node_is_offset(node) && chosen->count && ch_node_is_offset(chosen->items[0]) &&
	       search->gain[chosen->items[0]->index] < NEARLY_ALL * search->gain[node->index];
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
	if (choose_members(search, node, &holding, &chosen) && !splits_offset(search, node, &chosen)) {
		CH_FOR_EACH (member, &chosen)
			descend(search, *member);
	} else if (delta.bytes > 0) {
		accuse(search, node, delta);
	}
	CH_ARRAY_RELEASE(&chosen);
	CH_ARRAY_RELEASE(&holding.members);
}

uint64_t ch_suspects_find(const struct ch_tree *tree, ch_suspects *suspects)
{
	CH_AUTO_FREE double *gain = ch_alloc(tree->nodes.count, sizeof(*gain));
	CH_AUTO_FREE uint64_t *series = ch_alloc(tree->width, sizeof(*series));
	struct search search = {tree, tree->width - 1, gain, series, suspects};
	weigh(&search);
	descend(&search, tree->nodes.items[0]);
	int64_t growth = 0;
	CH_FOR_EACH (suspect, suspects)
		growth += suspect->delta.bytes;
	return CH_MAX(growth, ch_node_delta(tree, tree->nodes.items[0]).bytes);
}
