#include "src/engine/summary/rows.h"

#include "base/parallel.h"

#include <string.h>

enum {
	SMALL_SIZES = 4096,
	RECENT_CLASSES = 16 // of the objects of one slab
};

static ch_name copy_name(const struct ch_tallier *tallier, ch_name name)
{
	return ch_names_add(&tallier->snapshot->names,
	                    ch_names_text(tallier->ownership->tree.names, name));
}

// Nodes of different threads and modules that have one path become one owner.
uint32_t ch_owner_of_node(struct ch_tallier *tallier, const struct ch_owner_node *node)
{
	if (!node->parent || tallier->owner_of_node[node->id])
		return tallier->owner_of_node[node->id];
	struct ch_owner owner = node->owner;
	owner.parent = ch_owner_of_node(tallier, node->parent);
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

// The blocks of one class; or its slabs, or its objects, in one pool.
struct sums {
	uint32_t class, row;
	ch_name pool; // of the snapshot
	bool is_outside;
	enum ch_state slab_state; // of objects
	struct ch_tally tally;
	uint64_t objects, waste;
	uint64_t samples[CH_SAMPLES];
};

struct adder {
	struct ch_tallier *tallier;
	const struct ch_graph *graph;
	CH_ARRAY(struct sums) sums; // those of the classes' plain blocks come first
	struct ch_map pooled;       // the rest, by class, pool and kind
	uint64_t *small_sizes;
	struct ch_map large_sizes;
};

static struct adder new_adder(struct ch_tallier *tallier)
{
	struct adder adder = {.tallier = tallier,
	                      .graph = tallier->ownership->graph,
	                      .small_sizes = ch_alloc(SMALL_SIZES, sizeof(uint64_t))};
	adder.sums.count = adder.sums.capacity = tallier->ownership->classes.count;
	adder.sums.items = ch_alloc(adder.sums.count, sizeof(struct sums));
	for (uint32_t i = 0; i < adder.sums.count; i++)
		adder.sums.items[i].class = i;
	return adder;
}

static void release_adder(struct adder *adder)
{
	CH_ARRAY_RELEASE(&adder->sums);
	ch_map_release(&adder->pooled);
	free(adder->small_sizes);
	ch_map_release(&adder->large_sizes);
}

static bool same_key(const struct ch_row *a, const struct ch_row *b)
{
	return a->owner == b->owner && a->type == b->type && a->class == b->class &&
	       a->module == b->module && a->thread == b->thread && a->state == b->state &&
	       a->pool == b->pool && a->slab_state == b->slab_state && !a->objects == !b->objects;
}

// Returns the index of a row that has the same key, which is added if there is none.
static uint32_t row_like(ch_rows *rows, struct ch_map *known_rows, struct ch_row row)
{
	const uint32_t fields[] = {row.owner,  row.type,  row.class, row.module,
	                           row.thread, row.state, row.pool};
	for (uint64_t key = ch_hash_bytes(fields, sizeof(fields));; key++) {
		union ch_value *known = ch_map_at(known_rows, key);
		if (!known->number) {
			row.objects = 0;
			CH_PUSH(rows, row);
			known->number = rows->count;
			return known->number - 1;
		}
		if (same_key(&rows->items[known->number - 1], &row))
			return known->number - 1;
	}
}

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

static void add_to_row(struct ch_tallier *tallier, struct ch_map known_rows[2], struct sums *sums)
{
	struct ch_snapshot *snapshot = tallier->snapshot;
	const struct ch_class *class = &tallier->ownership->classes.items[sums->class];
	ch_rows *rows = sums->is_outside ? &snapshot->outside_rows : &snapshot->rows;
	struct ch_row key = {
	    .owner = ch_owner_of_node(tallier, class->position.node),
	    .type = copy_name(tallier, class->name),
	    .class = copy_name(tallier, tallier->ownership->graph->types.items[class->type].class),
	    .module = copy_name(tallier, class->position.node->origin.module),
	    .thread = class->position.node->origin.thread,
	    .state = class->state,
	    .pool = sums->pool,
	    .slab_state = sums->slab_state,
	    .objects = sums->objects,
	};
	sums->row = row_like(rows, &known_rows[sums->is_outside], key);
	struct ch_row *row = &rows->items[sums->row];
	ch_tally_add(&row->tally, sums->tally);
	row->objects += sums->objects;
	row->waste += sums->waste;
	if (class->state != CH_STATE_REACHABLE)
		add_samples(row, sums);
	// Stack words are the last roots to be followed, so they own only what nothing else holds.
	if (class->position.node->origin.band == CH_BAND_STACK_WORDS &&
	    class->state == CH_STATE_REACHABLE && !sums->is_outside)
		ch_tally_add(&snapshot->stack_only, sums->tally);
}

// Rows in this order compress well.
static int by_node_and_type(const void *left, const void *right, void *classes)
{
	const struct sums *x = *(struct sums *const *)left, *y = *(struct sums *const *)right;
	const struct ch_class *a = (struct ch_class *)classes + x->class;
	const struct ch_class *b = (struct ch_class *)classes + y->class;
	int order = CH_COMPARE(a->position.node->id, b->position.node->id);
	order = order ? order : CH_COMPARE(a->name, b->name);
	order = order ? order : CH_COMPARE(a->type, b->type);
	return order ? order : CH_COMPARE(x, y);
}

static void make_rows(struct adder *adder)
{
	struct ch_tallier *tallier = adder->tallier;
	CH_AUTO_FREE struct sums **used = ch_alloc(adder->sums.count, sizeof(*used));
	size_t count = 0;
	CH_FOR_EACH (sums, &adder->sums) {
		if (sums->tally.count || sums->objects)
			used[count++] = sums;
	}
	qsort_r(used, count, sizeof(*used), by_node_and_type, tallier->ownership->classes.items);
	struct ch_map known_rows[2] = {0};
	for (size_t i = 0; i < count; i++)
		add_to_row(tallier, known_rows, used[i]);
	for (size_t i = 0; i < count; i++)
		used[i]->row += used[i]->is_outside ? tallier->snapshot->rows.count : 0;
	ch_map_release(&known_rows[0]);
	ch_map_release(&known_rows[1]);
}

static inline void count_size(struct adder *adder, uint64_t size)
{
	++*(size < SMALL_SIZES ? &adder->small_sizes[size]
	                       : &ch_map_at(&adder->large_sizes, size)->number);
}

static void add_blocks(struct adder *adder, ch_block first, ch_block end)
{
	const struct ch_blocks blocks = *adder->graph->blocks;
	const struct ch_vertex_entry *entries = adder->graph->entries;
	struct sums *sums = adder->sums.items;
	for (ch_block block = first; block < end; block++) {
		struct ch_vertex_entry entry = entries[block];
		struct sums *own = &sums[entry.holder]; // its class, by now
		uint64_t size = ch_blocks_size(&blocks, block);
		if (own->tally.count < CH_SAMPLES)
			own->samples[own->tally.count] = blocks.address[block];
		ch_tally_add(&own->tally, (struct ch_tally){1, size});
		own->waste += entry.waste;
		count_size(adder, size);
	}
}

struct share {
	struct adder adder;
	ch_block first, end;
};

static void add_share(void *shares, size_t index)
{
	struct share *share = (struct share *)shares + index;
	add_blocks(&share->adder, share->first, share->end);
}

// The blocks of `more` lie after those of the adder.
static void merge(struct adder *adder, const struct adder *more)
{
	CH_FOR_EACH (sums, &more->sums) {
		struct sums *own = &adder->sums.items[sums->class];
		for (uint64_t i = 0; own->tally.count + i < CH_SAMPLES; i++)
			own->samples[own->tally.count + i] = sums->samples[i];
		ch_tally_add(&own->tally, sums->tally);
		own->waste += sums->waste;
	}
	for (size_t size = 0; size < SMALL_SIZES; size++)
		adder->small_sizes[size] += more->small_sizes[size];
	for (size_t i = 0; i < more->large_sizes.capacity; i++) {
		const struct ch_map_entry *entry = &more->large_sizes.entries[i];
		if (entry->value.number)
			ch_map_at(&adder->large_sizes, entry->key)->number += entry->value.number;
	}
}

// A share is worth sums of its own where it has many blocks for each of them.
static void share_blocks(struct adder *adder, ch_block first, ch_block end, unsigned jobs)
{
	const uint64_t blocks = end - first, sums = adder->tallier->ownership->classes.count;
	const size_t count = CH_MIN(jobs, blocks / (64 * (sums + SMALL_SIZES)));
	if (count < 2) {
		add_blocks(adder, first, end);
		return;
	}
	CH_AUTO_FREE struct share *shares = ch_alloc(count, sizeof(*shares));
	for (size_t i = 0; i < count; i++)
		shares[i] = (struct share){new_adder(adder->tallier), first + blocks * i / count,
		                           first + blocks * (i + 1) / count};
	ch_parallel_for(jobs, count, add_share, shares);
	for (size_t i = 0; i < count; i++) {
		merge(adder, &shares[i].adder);
		release_adder(&shares[i].adder);
	}
}

// Returns the index of the sums for the slab itself, or for its objects of one class.
static uint32_t pooled_sums(struct adder *adder, const struct ch_cut_slab *slab, ch_name pool,
                            uint32_t class, bool is_object)
{
	const struct ch_ownership *ownership = adder->tallier->ownership;
	uint32_t of_slab = ownership->slab_classes[slab - adder->graph->pieces->slabs.items];
	enum ch_state state = is_object ? ownership->classes.items[of_slab].state : 0;
	uint32_t kind = 4 * (CH_STATE_COUNT * pool + state) + 2 * slab->is_outside + is_object;
	union ch_value *known = ch_map_at(&adder->pooled, ch_key_pair(class, kind));
	if (!known->number) {
		known->number = adder->sums.count;
		CH_PUSH(&adder->sums, (struct sums){.class = class,
		                                    .pool = pool,
		                                    .is_outside = slab->is_outside,
		                                    .slab_state = state});
	}
	return known->number;
}

// Gives each piece the index of its sums, and returns that of the slab's.
static uint32_t add_slab(struct adder *adder, const struct ch_cut_slab *slab, uint32_t class,
                         uint32_t *sums_of_piece)
{
	const struct ch_graph *graph = adder->graph;
	ch_name pool = ch_names_add_safe(&adder->tallier->snapshot->names, slab->pool->name);
	uint32_t of_slab = pooled_sums(adder, slab, pool, class, false);
	uint64_t size = slab->extent.end - slab->extent.start, rest = size;
	struct {
		uint32_t class, sums;
	} recent[RECENT_CLASSES] = {0};
	for (ch_block piece = slab->first; piece < slab->end; piece++) {
		sums_of_piece[piece] = of_slab;
		if (!ch_piece_is_object(graph->pieces, piece))
			continue;
		const uint32_t of_piece = graph->entries[piece].holder;
		__auto_type known = &recent[of_piece % RECENT_CLASSES];
		if (!known->sums || known->class != of_piece)
			*known = (__typeof__(*known)){of_piece, pooled_sums(adder, slab, pool, of_piece, true)};
		sums_of_piece[piece] = known->sums;
		struct sums *own = &adder->sums.items[sums_of_piece[piece]];
		if (own->objects < CH_SAMPLES)
			own->samples[own->objects] = graph->blocks->address[piece];
		own->objects++;
		own->tally.bytes += ch_blocks_size(graph->blocks, piece);
		own->waste += graph->entries[piece].waste;
		rest -= ch_blocks_size(graph->blocks, piece);
	}
	struct sums *own = &adder->sums.items[of_slab];
	if (own->tally.count < CH_SAMPLES)
		own->samples[own->tally.count] = slab->extent.start;
	ch_tally_add(&own->tally, (struct ch_tally){1, rest});
	own->waste += slab->slack;
	if (!slab->is_outside)
		count_size(adder, size);
	return of_slab;
}

static int by_size(const void *left, const void *right)
{
	const struct ch_size_row *a = left, *b = right;
	return CH_COMPARE(a->size, b->size);
}

static void add_sizes(const struct adder *adder, struct ch_snapshot *snapshot)
{
	for (uint64_t size = 0; size < SMALL_SIZES; size++) {
		if (adder->small_sizes[size])
			CH_PUSH(&snapshot->sizes, (struct ch_size_row){size, adder->small_sizes[size]});
	}
	for (size_t i = 0; i < adder->large_sizes.capacity; i++) {
		const struct ch_map_entry *entry = &adder->large_sizes.entries[i];
		if (entry->value.number)
			CH_PUSH(&snapshot->sizes, (struct ch_size_row){entry->key, entry->value.number});
	}
	CH_SORT(&snapshot->sizes, by_size);
}

// `sums_of_piece` is NULL without pools, and has 0 for a plain block.
static uint32_t sums_of(const struct ch_graph *graph, const uint32_t *sums_of_piece, ch_block block)
{
	return sums_of_piece && sums_of_piece[block] ? sums_of_piece[block]
	                                             : graph->entries[block].holder;
}

void ch_add_rows(struct ch_tallier *tallier, unsigned jobs)
{
	struct ch_snapshot *snapshot = tallier->snapshot;
	const struct ch_ownership *ownership = tallier->ownership;
	const struct ch_graph *graph = ownership->graph;
	const struct ch_pieces *pieces = graph->pieces;
	struct adder adder = new_adder(tallier);
	CH_AUTO_FREE uint32_t *sums_of_piece =
	    pieces ? ch_alloc_column(graph->blocks->count, sizeof(uint32_t)) : NULL;
	ch_block next = 0;
	for (size_t i = 0; pieces && i < pieces->slabs.count; i++) {
		const struct ch_cut_slab *slab = &pieces->slabs.items[i];
		share_blocks(&adder, next, slab->first, jobs);
		uint32_t sums = add_slab(&adder, slab, ownership->slab_classes[i], sums_of_piece);
		if (snapshot->row)
			CH_PUSH(&snapshot->slabs, (struct ch_snapshot_slab){slab->extent, sums});
		next = slab->end;
	}
	share_blocks(&adder, next, graph->blocks->count, jobs);
	CH_FOR_EACH (waste, &graph->large_waste) {
		bool is_part = pieces && pieces->kinds[waste->block] >= CH_PIECE_HEAD;
		if (graph->entries[waste->block].waste == CH_LARGE_WASTE && !is_part)
			adder.sums.items[sums_of(graph, sums_of_piece, waste->block)].waste +=
			    waste->bytes - CH_LARGE_WASTE;
	}

	make_rows(&adder);
	for (ch_block block = 0; snapshot->row && block < graph->blocks->count; block++)
		snapshot->row[block] = adder.sums.items[sums_of(graph, sums_of_piece, block)].row;
	CH_FOR_EACH (slab, &snapshot->slabs)
		slab->row = adder.sums.items[slab->row].row;
	snapshot->has_stack_only = snapshot->complete;
	add_sizes(&adder, snapshot);
	release_adder(&adder);
}
