#include "src/query/largest.h"

#include "base/cpu.h"
#include "src/engine/keys.h"
#include "src/query/paths.h"
#include "src/query/ranking.h"
#include "src/query/retention.h"
#include "src/query/totals.h"

#include <inttypes.h>
#include <string.h>

#define NEARLY_ALL 0.9
// Of the whole.
#define WORTH_OPENING 0.05
#define WORTH_OPENING_PAST_KEY 0.2

enum {
	USUAL_TOP_ROWS = 10,
	USUAL_ROWS = 5,
	MOST_LEVELS = 8,
	DWARFED = 1000, // a row is left out beside one that is this many times larger
};

struct builder {
	struct ch_keys *keys; // NULL for a snapshot
	const struct ch_object_tree *tree;
	struct ch_largest_query query;
	struct ch_largest *largest;
};

static struct ch_tally retained_by(const struct ch_object_tree *tree, ch_block block)
{
	return (struct ch_tally){tree->nodes[block].count, tree->nodes[block].bytes};
}

static const char *variable_of(const struct ch_snapshot *snapshot, uint32_t owner)
{
	const struct ch_owner *owners = snapshot->owners.items;
	while (owners[owner].kind == CH_OWNER_MEMBER || owners[owner].kind == CH_OWNER_ELEMENTS)
		owner = owners[owner].parent;
	return ch_snapshot_text(snapshot, owners[owner].label);
}

static void find_hops(const struct ch_snapshot *snapshot, ch_block block, struct ch_hop *hops)
{
	const struct ch_edges *edges = &snapshot->edges;
	for (struct ch_hop *hop = hops; hop < hops + CH_HOPS; hop++) {
		*hop = (struct ch_hop){.block = block};
		uint32_t edge = block == CH_NO_BLOCK ? UINT32_MAX : edges->owning_edge[block];
		block = edge == UINT32_MAX ? CH_NO_BLOCK : ch_edge_source(snapshot, edge);
		if (block != CH_NO_BLOCK && edges->offset[edge] != UINT32_MAX)
			hop->pointer = snapshot->live.address[block] + edges->offset[edge];
		else if (block == CH_NO_BLOCK && edge != UINT32_MAX)
			hop->variable = variable_of(snapshot, edges->via[edge]);
	}
}

// A snapshot has no sizes of types, so it tells only the place in an array of pointers.
static void find_pointer_index(const struct ch_snapshot *snapshot, const struct ch_hop *hops,
                               struct ch_element_place *place)
{
	if (!hops->pointer)
		return;
	const char *type = ch_row_type(snapshot, ch_row_of(snapshot, hops[1].block));
	const struct ch_cpu *cpu = ch_cpu_named(ch_snapshot_text(snapshot, snapshot->cpu));
	place->has_index = cpu && (ch_ends_with(type, " *[]") || ch_ends_with(type, "**[]"));
	if (place->has_index)
		place->index = (hops->pointer - snapshot->live.address[hops[1].block]) / cpu->word_size;
}

// A map's key comes before a member that merely names its struct.
static void find_place(const struct builder *builder, const struct ch_hop *hops, bool is_alone,
                       struct ch_element_place *place)
{
	const struct ch_object_tree *tree = builder->tree;
	const uint32_t *row = tree->snapshot->row;
	ch_block block = hops->block, holder = hops[1].block;
	// A node lies behind another or in a bucket, and neither is its place in the container.
	if (!tree->is_linked[row[block]] && builder->keys)
		ch_keys_read_slot(builder->keys, hops, place);
	else if (!tree->is_linked[row[block]])
		find_pointer_index(tree->snapshot, hops, place);
	if (!builder->keys || place->key.length)
		return;
	bool is_value =
	    holder != CH_NO_BLOCK && tree->is_linked[row[holder]] && row[holder] != row[block];
	if (is_value && (is_alone || tree->parent[block] != holder) &&
	    ch_keys_read_own(builder->keys, hops[1], place))
		return;
	ch_keys_read_own(builder->keys, *hops, place);
}

// NULL for an empty text.
static const char *keep(struct builder *builder, const char *text)
{
	CH_AUTO_TEXT safe = {0};
	ch_text_add_safe(&safe, text, strlen(text));
	return safe.length ? ch_arena_strdup(&builder->largest->arena, safe.bytes) : NULL;
}

// Unless it `is_alone`, a node that it lies beneath has shown the key already.
static struct ch_large_object describe(struct builder *builder, ch_block block, bool is_alone)
{
	const struct ch_object_tree *tree = builder->tree;
	struct ch_hop hops[CH_HOPS];
	struct ch_element_place place = {0};
	find_hops(tree->snapshot, block, hops);
	find_place(builder, hops, is_alone, &place);
	const char *key = keep(builder, ch_text_string(&place.key));
	ch_text_release(&place.key);
	return (struct ch_large_object){.block = block,
	                                .retained = retained_by(tree, block),
	                                .key = key,
	                                .key_member =
	                                    key && place.member ? keep(builder, place.member) : NULL,
	                                .has_index = place.has_index,
	                                .index = place.index,
	                                .has_children = tree->nodes[block].first_child != CH_NO_BLOCK};
}

static bool is_element(const struct ch_object_tree *tree, const struct ch_large_object *object)
{
	return object->key || object->has_index || tree->is_linked[tree->snapshot->row[object->block]];
}

// Whether the block only leads on from the object to what that retains.
static bool is_on_the_way(struct builder *builder, const struct ch_large_object *object,
                          ch_block block)
{
	const struct ch_object_tree *tree = builder->tree;
	uint64_t bytes = tree->nodes[block].bytes;
	if (object->block == CH_NO_BLOCK || object->passed_count == CH_MOST_PASSED ||
	    (double)bytes < NEARLY_ALL * (double)object->retained.bytes ||
	    ch_own_bytes(tree->snapshot, block) > bytes / 2)
		return false;
	struct ch_large_object child = describe(builder, block, false);
	return child.has_children && !is_element(tree, &child);
}

// A block that is on the way gives its place to its own children.
static void gather(struct builder *builder, struct ch_large_object *object, ch_ranking *children,
                   struct ch_tally *all)
{
	const struct ch_object_tree *tree = builder->tree;
	for (ch_block at = CH_MIN(object->block, tree->top), next; at != CH_NO_BLOCK; at = next) {
		next = CH_NO_BLOCK;
		for (ch_block child = tree->nodes[at].first_child; child != CH_NO_BLOCK;
		     child = tree->next_sibling[child]) {
			if (is_on_the_way(builder, object, child)) {
				next = object->passed[object->passed_count++] = child;
			} else if (tree->nodes[child].count) {
				CH_PUSH(children, (struct ch_ranked){tree->nodes[child].bytes, child});
				ch_tally_add(all, retained_by(tree, child));
			}
		}
	}
}

static bool has_share(const struct builder *builder, uint64_t bytes, double share)
{
	return (double)bytes >= share * (double)builder->largest->top.retained.bytes;
}

// Recursion is bounded by MOST_LEVELS.
static void open_object(struct builder *builder, struct ch_large_object *object, unsigned level)
{
	ch_ranking children = {0};
	struct ch_tally rest = {0};
	gather(builder, object, &children, &rest);
	size_t most = builder->query.most_rows ?: level ? USUAL_ROWS : USUAL_TOP_ROWS;
	ch_ranking_sort_page(&children, 0, most);
	// An object that has a key is an answer, and its many small parts would bury the next one.
	if (level && object->key && children.count &&
	    !has_share(builder, children.items[0].figure, WORTH_OPENING_PAST_KEY))
		most = 0;
	for (size_t i = 0; i < CH_MIN(children.count, most); i++) {
		if (level && !builder->query.most_rows &&
		    children.items[i].figure < children.items[0].figure / DWARFED)
			break;
		struct ch_large_object child = describe(builder, children.items[i].block, false);
		if (!builder->query.is_one_level && level + 1 < MOST_LEVELS &&
		    has_share(builder, child.retained.bytes, WORTH_OPENING))
			open_object(builder, &child, level + 1);
		rest.count -= child.retained.count;
		rest.bytes -= child.retained.bytes;
		object->rest = rest;
		CH_PUSH(&object->children, child);
	}
	CH_ARRAY_RELEASE(&children);
}

static struct ch_error *find_block(const struct ch_snapshot *snapshot, uint64_t address,
                                   ch_block *ret)
{
	const struct ch_snapshot_slab *slab = ch_snapshot_slab_at(snapshot, address);
	*ret = ch_blocks_search(&snapshot->live, address);
	if (slab && (*ret == CH_NO_BLOCK || snapshot->row[*ret] == slab->row))
		*ret = ch_first_part(snapshot, slab);
	if (*ret != CH_NO_BLOCK)
		return NULL;
	bool is_free = ch_blocks_search(&snapshot->free, address) != CH_NO_BLOCK;
	return ch_error_create(CH_ERROR_MISSING, "0x%" PRIx64 " is in %s", address,
	                       slab      ? "a pool's slab, but in none of its objects"
	                       : is_free ? "a free block, which retains nothing"
	                                 : "no live block");
}

struct ch_error *ch_largest_create(struct ch_analysis *analysis, const struct ch_object_tree *tree,
                                   struct ch_largest_query query, struct ch_largest **ret)
{
	ch_block block = CH_NO_BLOCK;
	if (query.has_address)
		CH_TRY(find_block(tree->snapshot, query.address, &block));
	struct ch_largest *largest = CH_NEW(struct ch_largest);
	*largest = (struct ch_largest){.snapshot = tree->snapshot, .has_keys = analysis->typing};
	CH_AUTO(ch_keys) *keys = largest->has_keys ? ch_keys_create(analysis) : NULL;
	struct builder builder = {keys, tree, query, largest};
	largest->top = query.has_address
	                   ? describe(&builder, block, true)
	                   : (struct ch_large_object){.block = CH_NO_BLOCK,
	                                              .retained = retained_by(tree, tree->top),
	                                              .has_children = tree->top};
	open_object(&builder, &largest->top, 0);
	*ret = largest;
	return NULL;
}

static void release_object(struct ch_large_object *object)
{
	CH_FOR_EACH (child, &object->children)
		release_object(child);
	CH_ARRAY_RELEASE(&object->children);
}

void ch_largest_destroy(struct ch_largest *largest)
{
	if (!largest)
		return;
	release_object(&largest->top);
	ch_arena_release(&largest->arena);
	free(largest);
}
