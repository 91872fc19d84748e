#include "src/query/largest.h"

#include "src/query/paths.h"
#include "src/query/ranking.h"
#include "src/query/totals.h"

#include <inttypes.h>
#include <string.h>

#define NEARLY_ALL 0.9
#define WORTH_OPENING 0.05 // of the whole

enum {
	USUAL_TOP_ROWS = 10,
	USUAL_ROWS = 5,
	MOST_LEVELS = 8,
};

struct builder {
	struct ch_analysis *analysis;
	const struct ch_object_tree *tree;
	struct ch_largest_query query;
	struct ch_largest *largest;
};

static struct ch_tally retained_by(const struct ch_object_tree *tree, ch_block block)
{
	return (struct ch_tally){tree->nodes[block].count, tree->nodes[block].bytes};
}

// `above` is the block of the row that it lies beneath, which has shown its own key.
static struct ch_large_object describe(struct builder *builder, ch_block block, ch_block above)
{
	const struct ch_object_tree *tree = builder->tree;
	struct ch_large_object object = {.block = block,
	                                 .retained = retained_by(tree, block),
	                                 .has_children = tree->nodes[block].first_child != CH_NO_BLOCK};
	(void)above;
	return object;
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
	    ch_blocks_size(&tree->snapshot->live, block) > bytes / 2)
		return false;
	struct ch_large_object child = describe(builder, block, object->block);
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

static bool is_worth_opening(const struct builder *builder, uint64_t bytes)
{
	return (double)bytes >= WORTH_OPENING * (double)builder->largest->top.retained.bytes;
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
	    !is_worth_opening(builder, children.items[0].figure))
		most = 0;
	for (size_t i = 0; i < CH_MIN(children.count, most); i++) {
		struct ch_large_object child = describe(builder, children.items[i].block, object->block);
		if (!builder->query.is_one_level && level + 1 < MOST_LEVELS &&
		    is_worth_opening(builder, child.retained.bytes))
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
	struct builder builder = {analysis, tree, query, largest};
	largest->top = query.has_address
	                   ? describe(&builder, block, CH_NO_BLOCK)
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
