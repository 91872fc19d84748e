#include "src/engine/summary/tally.h"

#include "base/sort.h"
#include "src/engine/summary/confidence.h"
#include "src/engine/summary/edges.h"
#include "src/engine/summary/rows.h"

#include <string.h>

enum {
	MOST_WISHES = 16
};

static int by_untyped_bytes(const void *left, const void *right)
{
	const struct ch_hint_wish *a = left, *b = right;
	int order = CH_COMPARE(b->untyped.bytes, a->untyped.bytes);
	return order ? order : CH_COMPARE(a->member, b->member);
}

// A member of a generic container holds a different type in each place, so it is wished for by its
// path when it occurs in several.
static void add_wishes(struct ch_tallier *tallier)
{
	struct ch_snapshot *snapshot = tallier->snapshot;
	const struct ch_owner_tree *owners = &tallier->ownership->tree;
	size_t count = snapshot->owners.count;
	CH_AUTO_FREE struct ch_tally *untyped = ch_alloc(count, sizeof(*untyped));
	CH_FOR_EACH (row, &snapshot->rows) {
		if (!row->type && row->state == CH_STATE_REACHABLE)
			ch_tally_add(&untyped[row->owner], row->tally);
	}
	CH_ARRAY(struct {
		const struct ch_owner_node *node;
		struct ch_tally untyped;
	}) wanted = {0};
	CH_AUTO_MAP places = {0};
	CH_FOR_EACH (node, &owners->nodes) {
		struct ch_tally *tally = &untyped[tallier->owner_of_node[(*node)->id]];
		if (!(*node)->wants_hint || !tally->count)
			continue;
		CH_PUSH(&wanted, (__typeof__(*wanted.items)){ch_node_named(*node), *tally});
		ch_map_at(&places, ch_node_named(*node)->member)->number++;
		*tally = (struct ch_tally){0};
	}
	CH_FOR_EACH (wish, &wanted) {
		CH_AUTO_TEXT text = {0};
		if (wish->node->member && ch_map_get(&places, wish->node->member).number == 1)
			ch_text_add(&text, ch_names_text(owners->names, wish->node->member));
		else
			ch_node_path(owners, wish->node, &text);
		ch_name member = ch_names_add(&snapshot->names, ch_text_string(&text));
		CH_PUSH(&snapshot->hint_wishes, (struct ch_hint_wish){member, wish->untyped});
	}
	CH_ARRAY_RELEASE(&wanted);
	CH_SORT(&snapshot->hint_wishes, by_untyped_bytes);
	snapshot->hint_wishes.count = CH_MIN(snapshot->hint_wishes.count, MOST_WISHES);
}

static int by_start(const void *left, const void *right)
{
	const struct ch_mapping_vertex *a = left, *b = right;
	return CH_COMPARE(a->range.start, b->range.start);
}

// A mapping ends where the next starts, unless that rests on a guess and the first does not.
static void add_held_ranges(struct ch_tallier *tallier, ch_held_ranges *held)
{
	struct ch_graph *graph = tallier->ownership->graph;
	CH_SORT(&graph->mappings, by_start);
	CH_FOR_EACH (mapping, &graph->mappings) {
		const struct ch_class *class = ch_class_of(tallier->ownership, mapping->vertex);
		if (!class->position.node->parent || class->position.node->origin.band >= CH_BAND_MAPPING)
			continue;
		if (held->count && held->items[held->count - 1].range.end > mapping->range.start) {
			struct ch_held_range *last = &held->items[held->count - 1];
			if (class->confidence == CH_CONFIDENCE_GUESS && last->confidence > CH_CONFIDENCE_GUESS)
				continue;
			last->range.end = mapping->range.start;
		}
		CH_PUSH(held, (struct ch_held_range){
		                  mapping->range, ch_owner_of_node(tallier, class->position.node),
		                  CH_MIN(class->confidence, CH_CONFIDENCE_INFERRED), NULL});
	}
}

static void add_outside_slabs(struct ch_tallier *tallier, ch_held_ranges *held)
{
	const struct ch_ownership *ownership = tallier->ownership;
	const struct ch_pieces *pieces = ownership->graph->pieces;
	for (size_t i = 0; pieces && i < pieces->slabs.count; i++) {
		const struct ch_cut_slab *slab = &pieces->slabs.items[i];
		const struct ch_class *class = &ownership->classes.items[ownership->slab_classes[i]];
		if (slab->is_outside)
			CH_PUSH(held, (struct ch_held_range){
			                  slab->extent, ch_owner_of_node(tallier, class->position.node),
			                  CH_MIN(class->confidence, CH_CONFIDENCE_INFERRED), slab->pool->name});
	}
	ch_sort_by_key(held->items, held->count, sizeof(*held->items),
	               offsetof(struct ch_held_range, range.start));
}

static void add_edges(struct ch_tallier *tallier)
{
	struct ch_ownership *ownership = tallier->ownership;
	ch_collect_edges(ownership, &tallier->snapshot->edges);
	// Naming the pointers has added nodes.
	uint32_t *grown = ch_alloc(ownership->tree.nodes.count, sizeof(*grown));
	memcpy(grown, tallier->owner_of_node, tallier->node_count * sizeof(*grown));
	free(tallier->owner_of_node);
	tallier->owner_of_node = grown;
	struct ch_edges *edges = &tallier->snapshot->edges;
	for (size_t i = 0; i < edges->count; i++)
		edges->via[i] = ch_owner_of_node(tallier, ownership->tree.nodes.items[edges->via[i]]);
}

void ch_tally_heap(struct ch_ownership *ownership, enum ch_detail detail, unsigned jobs,
                   struct ch_snapshot *snapshot, ch_held_ranges *held)
{
	struct ch_tallier tallier = {
	    .ownership = ownership, .snapshot = snapshot, .node_count = ownership->tree.nodes.count};
	tallier.owner_of_node = ch_alloc(tallier.node_count, sizeof(*tallier.owner_of_node));
	if (detail >= CH_DETAIL_BLOCKS)
		snapshot->row = ch_alloc_column(ownership->graph->blocks->count, sizeof(*snapshot->row));
	ch_add_rows(&tallier, jobs);
	add_wishes(&tallier);
	add_held_ranges(&tallier, held);
	add_outside_slabs(&tallier, held);
	ch_weigh_owners(ownership, tallier.owner_of_node, snapshot);
	if (detail >= CH_DETAIL_GRAPH)
		add_edges(&tallier);
	ch_map_release(&tallier.owners);
	free(tallier.owner_of_node);
}
