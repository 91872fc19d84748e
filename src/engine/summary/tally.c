#include "src/engine/summary/tally.h"

#include "src/engine/summary/confidence.h"
#include "src/engine/summary/edges.h"

#include <string.h>

enum {
	SMALL_SIZES = 4096,
	MOST_WISHES = 16
};

struct tallier {
	struct ch_ownership *ownership;
	struct ch_snapshot *snapshot;
	uint32_t *owner_of_node; // 0 until it is needed
	size_t node_count;
	struct ch_map owners; // by parent and label
	uint32_t *row_of_class;
};

static ch_name copy_name(const struct tallier *tallier, ch_name name)
{
	return ch_names_add(&tallier->snapshot->names,
	                    ch_names_text(tallier->ownership->tree.names, name));
}

// Nodes of different threads and modules that have one path become one owner.
static uint32_t owner_of(struct tallier *tallier, const struct ch_owner_node *node)
{
	if (!node->parent || tallier->owner_of_node[node->id])
		return tallier->owner_of_node[node->id];
	struct ch_owner owner = node->owner;
	owner.parent = owner_of(tallier, node->parent);
	owner.label = copy_name(tallier, owner.label);
	union ch_value *known = ch_map_at(&tallier->owners, ch_key_pair(owner.parent, owner.label));
	if (!known->number) {
		owner.declared_type = copy_name(tallier, owner.declared_type);
		owner.file = copy_name(tallier, owner.file);
		owner.confidence = CH_CONFIDENCE_UNKNOWN;
		known->number = tallier->snapshot->owners.count;
		CH_PUSH(&tallier->snapshot->owners, owner);
	}
	return tallier->owner_of_node[node->id] = known->number;
}

static bool same_key(const struct ch_row *a, const struct ch_row *b)
{
	return a->owner == b->owner && a->type == b->type && a->class == b->class &&
	       a->module == b->module && a->thread == b->thread && a->state == b->state;
}

static uint32_t row_for(struct tallier *tallier, struct ch_map *rows, const struct ch_class *class)
{
	struct ch_snapshot *snapshot = tallier->snapshot;
	struct ch_row row = {
	    .owner = owner_of(tallier, class->position.node),
	    .type = copy_name(tallier, class->name),
	    .class = copy_name(tallier, tallier->ownership->graph->types.items[class->type].class),
	    .module = copy_name(tallier, class->position.node->origin.module),
	    .thread = class->position.node->origin.thread,
	    .state = class->state,
	};
	const uint32_t fields[] = {row.owner, row.type, row.class, row.module, row.thread, row.state};
	for (uint64_t key = ch_hash_bytes(fields, sizeof(fields));; key++) {
		union ch_value *known = ch_map_at(rows, key);
		if (!known->number) {
			CH_PUSH(&snapshot->rows, row);
			known->number = snapshot->rows.count;
		}
		struct ch_row *found = &snapshot->rows.items[known->number - 1];
		if (same_key(found, &row))
			return known->number;
	}
}

static int by_size(const void *left, const void *right)
{
	const struct ch_size_row *a = left, *b = right;
	return CH_COMPARE(a->size, b->size);
}

static void add_sizes(struct ch_snapshot *snapshot, const uint64_t *small,
                      const struct ch_map *large)
{
	for (uint64_t size = 0; size < SMALL_SIZES; size++) {
		if (small[size])
			CH_PUSH(&snapshot->sizes, (struct ch_size_row){size, small[size]});
	}
	for (size_t i = 0; i < large->capacity; i++) {
		const struct ch_map_entry *entry = &large->entries[i];
		if (entry->value.number)
			CH_PUSH(&snapshot->sizes, (struct ch_size_row){entry->key, entry->value.number});
	}
	CH_SORT(&snapshot->sizes, by_size);
}

// The blocks of one class.
struct sums {
	struct ch_tally tally;
	uint64_t waste;
	uint64_t samples[CH_SAMPLES];
};

static int by_address(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;
	return CH_COMPARE(*a - 1, *b - 1); // 0 stands for none, and comes last
}

static void add_samples(struct ch_row *row, const struct sums *sums)
{
	uint64_t samples[2 * CH_SAMPLES];
	memcpy(samples, row->samples, sizeof(row->samples));
	memcpy(samples + CH_SAMPLES, sums->samples, sizeof(sums->samples));
	qsort(samples, CH_LENGTH(samples), sizeof(*samples), by_address);
	memcpy(row->samples, samples, sizeof(row->samples));
}

static void add_class(struct tallier *tallier, struct ch_map *rows, uint32_t number,
                      const struct sums *sums)
{
	const struct ch_class *class = &tallier->ownership->classes.items[number];
	tallier->row_of_class[number] = row_for(tallier, rows, class) - 1;
	struct ch_row *row = &tallier->snapshot->rows.items[tallier->row_of_class[number]];
	ch_tally_add(&row->tally, sums->tally);
	row->waste += sums->waste;
	if (class->state != CH_STATE_REACHABLE)
		add_samples(row, sums);
	// Stack words are the last roots to be followed, so they own only what nothing else holds.
	if (class->position.node->origin.band == CH_BAND_STACK_WORDS &&
	    class->state == CH_STATE_REACHABLE)
		ch_tally_add(&tallier->snapshot->stack_only, sums->tally);
}

// Rows in this order compress well.
static int by_node_and_type(const void *left, const void *right, void *classes)
{
	uint32_t x = *(const uint32_t *)left, y = *(const uint32_t *)right;
	const struct ch_class *a = (struct ch_class *)classes + x, *b = (struct ch_class *)classes + y;
	int order = CH_COMPARE(a->position.node->id, b->position.node->id);
	order = order ? order : CH_COMPARE(a->name, b->name);
	order = order ? order : CH_COMPARE(a->type, b->type);
	return order ? order : CH_COMPARE(x, y);
}

static void add_rows(struct tallier *tallier)
{
	struct ch_snapshot *snapshot = tallier->snapshot;
	const struct ch_graph *graph = tallier->ownership->graph;
	const struct ch_blocks blocks = *graph->blocks;
	const struct ch_vertex_entry *entries = graph->entries;
	CH_AUTO_MAP large = {0};
	CH_AUTO_FREE uint64_t *small = ch_alloc(SMALL_SIZES, sizeof(*small));
	CH_AUTO_FREE struct sums *sums = ch_alloc(tallier->ownership->classes.count, sizeof(*sums));
	CH_ARRAY(uint32_t) seen = {0};
	for (ch_block block = 0; block < blocks.count; block++) {
		struct ch_vertex_entry entry = entries[block];
		struct sums *own = &sums[entry.holder]; // its class, by now
		uint64_t size = ch_blocks_size(graph->blocks, block);
		if (own->tally.count < CH_SAMPLES) {
			if (!own->tally.count)
				CH_PUSH(&seen, entry.holder);
			own->samples[own->tally.count] = blocks.address[block];
		}
		ch_tally_add(&own->tally, (struct ch_tally){1, size});
		own->waste += entry.waste;
		++*(size < SMALL_SIZES ? &small[size] : &ch_map_at(&large, size)->number);
	}
	CH_FOR_EACH (waste, &graph->large_waste) {
		if (entries[waste->block].waste == CH_LARGE_WASTE)
			sums[entries[waste->block].holder].waste += waste->bytes - CH_LARGE_WASTE;
	}
	if (seen.count)
		qsort_r(seen.items, seen.count, sizeof(*seen.items), by_node_and_type,
		        tallier->ownership->classes.items);
	CH_AUTO_MAP rows = {0};
	CH_FOR_EACH (number, &seen)
		add_class(tallier, &rows, *number, &sums[*number]);
	CH_ARRAY_RELEASE(&seen);
	for (ch_block block = 0; snapshot->row && block < blocks.count; block++)
		snapshot->row[block] = tallier->row_of_class[entries[block].holder];
	snapshot->has_stack_only = snapshot->complete;
	add_sizes(snapshot, small, &large);
}

static int by_untyped_bytes(const void *left, const void *right)
{
	const struct ch_hint_wish *a = left, *b = right;
	int order = CH_COMPARE(b->untyped.bytes, a->untyped.bytes);
	return order ? order : CH_COMPARE(a->member, b->member);
}

// A member of a generic container holds a different type in each place, so it is wished for by its
// path when it occurs in several.
static void add_wishes(struct tallier *tallier)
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
static void add_held_ranges(struct tallier *tallier, ch_held_ranges *held)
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
		CH_PUSH(held,
		        (struct ch_held_range){mapping->range, owner_of(tallier, class->position.node),
		                               CH_MIN(class->confidence, CH_CONFIDENCE_INFERRED)});
	}
}

static void add_edges(struct tallier *tallier)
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
		edges->via[i] = owner_of(tallier, ownership->tree.nodes.items[edges->via[i]]);
}

void ch_tally_heap(struct ch_ownership *ownership, enum ch_detail detail,
                   struct ch_snapshot *snapshot, ch_held_ranges *held)
{
	CH_AUTO_FREE uint32_t *row_of_class = ch_alloc(ownership->classes.count, sizeof(uint32_t));
	struct tallier tallier = {.ownership = ownership,
	                          .snapshot = snapshot,
	                          .node_count = ownership->tree.nodes.count,
	                          .row_of_class = row_of_class};
	tallier.owner_of_node = ch_alloc(tallier.node_count, sizeof(*tallier.owner_of_node));
	if (detail >= CH_DETAIL_BLOCKS)
		snapshot->row = ch_alloc_column(ownership->graph->blocks->count, sizeof(*snapshot->row));
	add_rows(&tallier);
	add_wishes(&tallier);
	add_held_ranges(&tallier, held);
	ch_weigh_owners(ownership, tallier.owner_of_node, snapshot);
	if (detail >= CH_DETAIL_GRAPH)
		add_edges(&tallier);
	ch_map_release(&tallier.owners);
	free(tallier.owner_of_node);
}
