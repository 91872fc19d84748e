#include "src/analysis/tally.h"

enum {
	SMALL_SIZES = 4096,
	MOST_WISHES = 16
};

struct tallier {
	struct ch_tracer *tracer;
	struct ch_snapshot *snapshot;
	uint32_t *owner_of_node; // 0 until it is needed
	struct ch_map owners;    // by parent and label
	uint32_t *row_of_class;
};

static ch_name copy_name(const struct tallier *tallier, ch_name name)
{
	return ch_names_add(&tallier->snapshot->names,
	                    ch_names_text(tallier->tracer->owners.names, name));
}

// Nodes of different threads and modules that have one path become one owner.
static uint32_t owner_of(struct tallier *tallier, const struct ch_node *node)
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
		known->number = tallier->snapshot->owners.count;
		CH_PUSH(&tallier->snapshot->owners, owner);
	}
	return tallier->owner_of_node[node->id] = known->number;
}

static bool same_key(const struct ch_row *a, const struct ch_row *b)
{
	return a->owner == b->owner && a->type == b->type && a->module == b->module &&
	       a->thread == b->thread && a->state == b->state;
}

static uint32_t row_for(struct tallier *tallier, struct ch_map *rows, const struct ch_class *class)
{
	struct ch_snapshot *snapshot = tallier->snapshot;
	struct ch_row row = {
	    .owner = owner_of(tallier, class->node),
	    .type = copy_name(tallier, class->identity.name),
	    .module = copy_name(tallier, class->node->origin.module),
	    .thread = class->node->origin.thread,
	    .state = class->state,
	};
	const uint32_t fields[] = {row.owner, row.type, row.module, row.thread, row.state};
	for (uint64_t key = ch_hash_bytes(fields, sizeof(fields));; key++) {
		union ch_value *known = ch_map_at(rows, key);
		if (!known->number) {
			CH_PUSH(&snapshot->rows, row);
			known->number = snapshot->rows.count;
		}
		struct ch_row *found = &snapshot->rows.items[known->number - 1];
		if (same_key(found, &row)) {
			found->waste += class->waste;
			return known->number;
		}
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

static void add_rows(struct tallier *tallier)
{
	struct ch_snapshot *snapshot = tallier->snapshot;
	const struct ch_blocks *blocks = tallier->tracer->index->blocks;
	CH_AUTO_MAP rows = {0};
	CH_AUTO_MAP large = {0};
	CH_AUTO_FREE uint64_t *small = ch_alloc(SMALL_SIZES, sizeof(*small));
	for (ch_block block = 0; block < blocks->count; block++) {
		const struct ch_class *class = ch_class_of(tallier->tracer, block);
		uint32_t *number = &tallier->row_of_class[class->id];
		if (!*number)
			*number = row_for(tallier, &rows, class);
		struct ch_row *row = &snapshot->rows.items[*number - 1];
		uint64_t size = ch_blocks_size(blocks, block);
		if (row->tally.count < CH_SAMPLES)
			row->samples[row->tally.count] = blocks->address[block];
		ch_tally_add(&row->tally, (struct ch_tally){1, size});
		// Stack words are the last roots to be followed, so they own only what nothing else holds.
		if (class->node->origin.band == CH_BAND_STACK_WORDS && class->state == CH_STATE_REACHABLE)
			ch_tally_add(&snapshot->stack_only, (struct ch_tally){1, size});
		++*(size < SMALL_SIZES ? &small[size] : &ch_map_at(&large, size)->number);
		if (snapshot->row)
			snapshot->row[block] = *number - 1;
	}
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
	const struct ch_owners *owners = &tallier->tracer->owners;
	size_t count = snapshot->owners.count;
	CH_AUTO_FREE struct ch_tally *untyped = ch_alloc(count, sizeof(*untyped));
	CH_FOR_EACH (row, &snapshot->rows) {
		if (!row->type && row->state == CH_STATE_REACHABLE)
			ch_tally_add(&untyped[row->owner], row->tally);
	}
	CH_ARRAY(struct {
		const struct ch_node *node;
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

// A counting sort by source. A block's pointers into itself are left out.
static void add_edges(struct tallier *tallier)
{
	struct ch_tracer *tracer = tallier->tracer;
	struct ch_edges *edges = &tallier->snapshot->edges;
	size_t count = tracer->index->blocks->count;
	edges->first = ch_alloc_column(count + 3, sizeof(*edges->first));
	CH_FOR_EACH (edge, &tracer->edges) {
		if (edge->target == edge->source)
			edge->target = CH_NO_BLOCK;
		edge->source = CH_MIN(edge->source, count);
		edges->first[edge->source + 2] += edge->target != CH_NO_BLOCK;
	}
	for (size_t source = 0; source <= count; source++)
		edges->first[source + 2] += edges->first[source + 1];

	edges->count = edges->first[count + 2];
	edges->target = ch_alloc_column(edges->count, sizeof(*edges->target));
	edges->offset = ch_alloc_column(edges->count, sizeof(*edges->offset));
	edges->via = ch_alloc_column(edges->count, sizeof(*edges->via));
	CH_FOR_EACH (edge, &tracer->edges) {
		if (edge->target == CH_NO_BLOCK)
			continue;
		uint32_t at = edges->first[edge->source + 1]++;
		edges->target[at] = edge->target;
		edges->offset[at] = edge->offset;
		edges->via[at] = owner_of(tallier, tracer->owners.nodes.items[edge->node]);
		edge->offset = at;
	}
	edges->owning_edge = CH_MOVE(tracer->owning_edge);
	for (uint32_t *edge = edges->owning_edge; edge < edges->owning_edge + count; edge++) {
		if (*edge != (uint32_t)CH_NO_EDGE)
			*edge = tracer->edges.items[*edge].offset;
	}
	CH_ARRAY_RELEASE(&tracer->edges);
}

void ch_tally_heap(struct ch_tracer *tracer, enum ch_detail detail, struct ch_snapshot *snapshot)
{
	CH_AUTO_FREE uint32_t *owner_of_node = ch_alloc(tracer->owners.nodes.count, sizeof(uint32_t));
	CH_AUTO_FREE uint32_t *row_of_class = ch_alloc(tracer->classes.count, sizeof(uint32_t));
	struct tallier tallier = {tracer, snapshot, owner_of_node, {0}, row_of_class};
	if (detail >= CH_DETAIL_BLOCKS)
		snapshot->row = ch_alloc_column(tracer->index->blocks->count, sizeof(*snapshot->row));
	add_rows(&tallier);
	add_wishes(&tallier);
	if (detail >= CH_DETAIL_GRAPH)
		add_edges(&tallier);
	ch_map_release(&tallier.owners);
}
