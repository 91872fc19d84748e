// The search goes down the owner tree while a few members hold most of the bytes. It stops at the
// container where the tree fans out the most: 20 rooms with 100,000 messages pile up in
// `Room.backlog`, and 100,000 sessions with a buffer each in the table of sessions.
#include "src/query/piles.h"

#include "src/query/citation.h"
#include "src/query/pool_views.h"

#include <string.h>

enum {
	WORTH_NAMING = 10, // a pile has this part of the whole
	FEW_ELEMENTS = 2,  // an object, and perhaps its control block
	MOST_PILES = 5,
};

// The tree starts from an empty heap, so that the source is cited as for a suspect.
enum {
	NOW = 1
};

struct search {
	const struct ch_snapshot *snapshot;
	const struct ch_tree *tree;
	struct ch_map places;
	struct ch_piles *piles;
};

typedef CH_ARRAY(const struct ch_tree_node *) nodes;

static bool is_large(const struct ch_piles *piles, uint64_t bytes)
{
	return bytes && bytes >= piles->whole / WORTH_NAMING;
}

// Takes an owner together with its elements, and returns the most blocks that one of those has.
static uint64_t gather(const struct search *search, const struct ch_tree_node *node, nodes *large)
{
	uint64_t elements = node->sums[NOW].self.count;
	CH_FOR_EACH (child, &node->children) {
		if ((*child)->kind == CH_OWNER_ELEMENTS) {
			uint64_t count = gather(search, *child, large);
			elements = CH_MAX(elements, count);
		} else if (is_large(search->piles, (*child)->sums[NOW].total.bytes)) {
			CH_PUSH(large, *child);
		}
	}
	return elements;
}

static void find_main_type(const struct search *search, const struct ch_tree_node *node,
                           struct ch_pile *pile)
{
	const struct ch_snapshot *snapshot = search->snapshot;
	CH_AUTO_FREE struct ch_tally *sums = ch_alloc(snapshot->names.strings.count + 1, sizeof(*sums));
	CH_FOR_EACH (row, &snapshot->rows) {
		const struct ch_tree_node *above = search->tree->by_owner.items[NOW][row->owner];
		while (above && above != node)
			above = above->parent;
		ch_name name = row->type ?: row->class;
		if (!above || !name)
			continue;
		ch_tally_add(&sums[name], row->tally);
		if (sums[name].bytes > pile->of_type.bytes) {
			pile->type = ch_snapshot_text(snapshot, name);
			pile->of_type = sums[name];
		}
	}
}

static void add_owner(struct search *search, const struct ch_tree_node *node)
{
	struct ch_pile pile = {.kind = CH_SUSPECT_HEAP,
	                       .name = ch_arena_strdup(&search->piles->arena, node->path),
	                       .tally = node->sums[NOW].total,
	                       .declared_type = node->declared_type,
	                       .source = ch_cite(search->tree, &search->places, node),
	                       .confidence = node->confidence,
	                       .type = ""};
	find_main_type(search, node, &pile);
	CH_PUSH(&search->piles->list, pile);
}

// Recursion is bounded by the depth of the tree.
static void descend(struct search *search, const struct ch_tree_node *node)
{
	nodes large = {0};
	double elements = (double)gather(search, node, &large);
	struct ch_tally beneath = {0};
	CH_FOR_EACH (member, &large)
		ch_tally_add(&beneath, (*member)->sums[NOW].total);
	bool fans_out = elements > FEW_ELEMENTS && elements * elements >= (double)beneath.count;
	if (node->parent && (fans_out || beneath.bytes <= node->sums[NOW].total.bytes / 2)) {
		add_owner(search, node);
	} else {
		CH_FOR_EACH (member, &large)
			descend(search, *member);
	}
	CH_ARRAY_RELEASE(&large);
}

static bool can_pile_up(const struct ch_region *region)
{
	return !region->is_pool &&
	       (region->kind == CH_REGION_ANONYMOUS || region->kind == CH_REGION_SHARED);
}

static void add_region(const struct ch_snapshot *snapshot, const struct ch_region *region,
                       struct ch_piles *piles)
{
	const struct ch_owner *owner = &snapshot->owners.items[region->owner];
	CH_AUTO_TEXT path = {0};
	const char *label = ch_snapshot_text(snapshot, region->label);
	CH_PUSH(&piles->list,
	        (struct ch_pile){
	            .kind = region->kind == CH_REGION_SHARED ? CH_SUSPECT_SHARED : CH_SUSPECT_ANONYMOUS,
	            .name = region->owner
	                        ? ch_arena_strdup(&piles->arena,
	                                          ch_owner_name(snapshot, region->owner, &path))
	                        : label,
	            .tally = {region->count, region->extent.used},
	            .declared_type = ch_snapshot_text(snapshot, owner->declared_type),
	            .source = {ch_snapshot_text(snapshot, owner->file), owner->line},
	            .confidence = region->confidence,
	            .type = ""});
}

static int compare_piles(const void *left, const void *right)
{
	const struct ch_pile *a = left, *b = right;
	return ch_compare_largest(a->tally, a->name, b->tally, b->name);
}

struct ch_piles *ch_piles_create(const struct ch_snapshot *snapshot)
{
	struct ch_piles *piles = CH_NEW(struct ch_piles);
	if (!ch_totals_of(snapshot).has_blocks)
		return piles;
	CH_AUTO(ch_pool_views) *views = ch_pool_views_create(&snapshot, 1);
	CH_AUTO(ch_view) *empty = ch_view_of_no_rows(snapshot);
	const struct ch_snapshot *both[] = {&empty->snapshot, [NOW] = views->snapshots[0]};
	CH_AUTO(ch_tree) *tree = ch_tree_create(both, CH_LENGTH(both), (struct ch_filter){0});
	piles->whole = tree->nodes.items[0]->sums[NOW].total.bytes;
	CH_FOR_EACH (region, &snapshot->account.regions)
		piles->whole += can_pile_up(region) ? region->extent.used : 0;

	struct search search = {.snapshot = views->snapshots[0], .tree = tree, .piles = piles};
	ch_count_member_places(tree, &search.places);
	descend(&search, tree->nodes.items[0]);
	ch_map_release(&search.places);
	CH_FOR_EACH (region, &snapshot->account.regions) {
		if (can_pile_up(region) && is_large(piles, region->extent.used))
			add_region(snapshot, region, piles);
	}
	CH_SORT(&piles->list, compare_piles);
	piles->list.count = CH_MIN(piles->list.count, MOST_PILES);
	return piles;
}

void ch_piles_destroy(struct ch_piles *piles)
{
	if (!piles)
		return;
	CH_ARRAY_RELEASE(&piles->list);
	ch_arena_release(&piles->arena);
	free(piles);
}
