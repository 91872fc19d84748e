#include "src/query/evidence.h"

#include "src/query/citation.h"

enum {
	MOST_TYPES = 20
};

struct gatherer {
	struct ch_diff *diff;
	uint32_t *suspect_of; // by node: 1 + the suspect that it lies in, or 0
	struct ch_evidence *evidence;
	ch_named_deltas *libraries, *sites; // by suspect
};

uint32_t *ch_suspects_by_node(const struct ch_diff *diff)
{
	uint32_t *suspect_of = ch_alloc(diff->tree->nodes.count, sizeof(*suspect_of));
	for (size_t i = 0; i < diff->suspects.count; i++)
		suspect_of[diff->suspects.items[i].node->index] = i + 1;
	CH_FOR_EACH (node, &diff->tree->nodes) {
		if (!suspect_of[(*node)->index] && (*node)->parent)
			suspect_of[(*node)->index] = suspect_of[(*node)->parent->index];
	}
	return suspect_of;
}

// Whether only steps by offset lead from the suspect to the node.
static bool is_own(const struct ch_tree_node *node, const struct ch_tree_node *suspect)
{
	while (node != suspect && ch_node_is_offset(node))
		node = node->parent;
	return node == suspect;
}

static void add_share(struct gatherer *gatherer, const struct ch_share *share)
{
	const struct ch_shares *shares = &gatherer->diff->shares;
	const struct ch_tree_node *node = share->node;
	uint32_t number = gatherer->suspect_of[node->index];
	struct ch_delta delta = ch_share_delta(shares, share);
	if (!number)
		return;
	struct ch_evidence *evidence = &gatherer->evidence[number - 1];
	evidence->moved_in += (double)share->moved_in;
	if (!delta.count && !delta.bytes)
		return;
	struct ch_suspect *suspect = &gatherer->diff->suspects.items[number - 1];
	const char *name = share->name ? ch_names_text(&shares->names, share->name) : "untyped blocks";
	CH_PUSH(&suspect->grew, (struct ch_named_delta){name, delta});
	if (delta.bytes <= 0)
		return;
	double gain = (double)delta.bytes;
	if (gain > evidence->gain)
		evidence->module = share->module;
	evidence->gain += gain;
	evidence->by_confidence[node->confidence] += gain;
	evidence->by_doubt[node->doubt] += gain;
	evidence->untyped += share->is_typed ? 0 : gain;
	evidence->untyped_own += !share->is_typed && is_own(node, suspect->node) ? gain : 0;
	evidence->indirect_leaks += share->is_indirect_leak ? gain : 0;
	if (*node->library)
		CH_PUSH(&gatherer->libraries[number - 1], (struct ch_named_delta){node->library, delta});
}

static void add_sites(struct gatherer *gatherer, const struct ch_snapshot *snapshot, size_t column,
                      struct ch_site_view view)
{
	struct ch_diff *diff = gatherer->diff;
	int64_t sign = column ? 1 : -1;
	CH_AUTO_TEXT text = {0};
	CH_FOR_EACH (site, &snapshot->sites.rows) {
		if (!site->row || !site->call)
			continue;
		uint32_t owner = snapshot->rows.items[site->row - 1].owner;
		uint32_t number = gatherer->suspect_of[diff->tree->by_owner.items[column][owner]->index];
		if (!number)
			continue;
		ch_call_name(snapshot, ch_allocating_call(snapshot, site->call, view), true, &text);
		ch_name name = ch_names_add(&diff->shares.names, ch_text_string(&text));
		CH_PUSH(&gatherer->sites[number - 1],
		        (struct ch_named_delta){ch_names_text(&diff->shares.names, name),
		                                {.bytes = sign * (int64_t)site->in_use.bytes}});
	}
}

// The name that gained the most, if that is at least `least`. It releases the list.
static const char *take_leader(ch_named_deltas *list, double least)
{
	ch_named_deltas_conclude(list, 1);
	const char *name =
	    list->count && (double)list->items[0].delta.bytes >= least ? list->items[0].name : "";
	CH_ARRAY_RELEASE(list);
	return name;
}

struct ch_evidence *ch_gather_evidence(struct ch_diff *diff,
                                       const struct ch_snapshot *const *snapshots,
                                       struct ch_site_view view)
{
	size_t count = diff->suspects.count, last = diff->count - 1;
	CH_AUTO_FREE uint32_t *suspect_of = ch_suspects_by_node(diff);
	CH_AUTO_FREE ch_named_deltas *libraries = ch_alloc(count, sizeof(*libraries));
	CH_AUTO_FREE ch_named_deltas *sites = ch_alloc(count, sizeof(*sites));
	struct ch_evidence *evidence = ch_alloc(count, sizeof(*evidence));
	struct gatherer gatherer = {diff, suspect_of, evidence, libraries, sites};
	for (size_t i = 0; i < count; i++)
		evidence[i].module = "";
	CH_FOR_EACH (share, &diff->shares.list)
		add_share(&gatherer, share);
	if (!diff->has_profile) {
		add_sites(&gatherer, snapshots[0], 0, view);
		add_sites(&gatherer, snapshots[last], last, view);
	}
	CH_AUTO_MAP places = {0};
	ch_count_member_places(diff->tree, &places);
	for (size_t i = 0; i < count; i++) {
		struct ch_suspect *suspect = &diff->suspects.items[i];
		ch_named_deltas_conclude(&suspect->grew, MOST_TYPES);
		suspect->library = take_leader(&libraries[i], evidence[i].gain / 2);
		suspect->site = take_leader(&sites[i], 0);
		suspect->source = ch_cite(diff->tree, &places, suspect->node);
	}
	return evidence;
}
