// A shape is accepted only when several of its words agree with each other and with the size of a
// block. Spare capacity is still scanned: a shape may name a block, but never makes one leaked.
#include "src/analysis/trace/shapes.h"

#include "src/analysis/trace/agenda.h"
#include "src/analysis/trace/claim.h"
#include "src/analysis/trace/pointer.h"
#include "src/analysis/trace/scan.h"

#include <inttypes.h>

enum {
	MOST_NAMED_OFFSET = 4096,
	SHORTEST_HEAP_STRING = 16,
	LIST_STEPS_PER_BLOCK = 16,
	FLOAT_ONE = 0x3f800000
};

enum shape {
	STRING,
	VECTOR,
	TREE_NODE,
	LIST_NODE,
	HASH_BUCKETS,
	HASH_NODE
};

static const struct {
	const char *name;
	unsigned length;            // the words of the container, from its first pointer on
	unsigned first_link, links; // the words of a node that lead to more nodes
	unsigned header;            // the words before the payload
} shapes[] = {
    [STRING] = {"std::string buffer", 3, 0, 0, 0},
    [VECTOR] = {"std::vector<?> buffer", 3, 0, 0, 0},
    [TREE_NODE] = {"std::map<?> or std::set<?> node", 4, 2, 2, 4},
    [LIST_NODE] = {"std::list<?> node", 3, 0, 1, 2},
    [HASH_BUCKETS] = {"std::unordered_map<?> or std::unordered_set<?> buckets", 5, 0, 0, 0},
    [HASH_NODE] = {"std::unordered_map<?> or std::unordered_set<?> node", 0, 0, 1, 1},
};

static const struct ch_way shape_way;

// An item's `spare` is its shape, and its `used` is the address that ends a list.
static void reach_shape(struct ch_tracer *tracer, struct ch_queue *queue,
                        const struct ch_item *item, const struct ch_hit *hit)
{
	unsigned word = tracer->word;
	const __typeof__(shapes[0]) *shape = &shapes[item->spare];
	if (hit->block == CH_NO_BLOCK || hit->size < shape->header * word) {
		ch_follow_untyped_instead(tracer, queue, item, hit);
		return;
	}
	struct ch_storage storage = {.size = hit->size,
	                             .name = ch_names_add(tracer->owners.names, shape->name)};
	struct ch_view view;
	if (!ch_claim_storage(tracer, queue, item, hit, &storage, &view))
		return;
	if (item->spare == STRING) {
		ch_follow_stale_words(tracer, queue->site, view, hit->size);
		return;
	}
	for (unsigned i = 0; i < shape->links; i++) {
		struct ch_item next = *item;
		next.address = ch_word_at(tracer, view, (shape->first_link + i) * word);
		if (next.address && next.address != item->used)
			ch_follow(tracer, queue->site, &shape_way, view.address, next);
	}
	ch_scan_words(tracer, queue->site, view, shape->header * word);
	ch_scan_shapes(tracer, queue->site->place.node, hit->start + shape->header * word,
	               hit->start + hit->size);
}

static const struct ch_way shape_way = {.reach = reach_shape, .rank = CH_RANK_OPAQUE};

// A word that points to the start of a block, with the words that follow it.
struct candidate {
	struct ch_tracer *tracer;
	uint64_t address;
	uint64_t words[5];
	struct ch_hit hit;
	struct ch_view content;
};

static bool is_string(const struct candidate *at)
{
	uint64_t length = at->words[1], capacity = at->words[2];
	return capacity >= SHORTEST_HEAP_STRING && length <= capacity && capacity < at->hit.size &&
	       ch_index_is_block_of(at->tracer->index, &at->hit, capacity + 1) &&
	       strnlen((const char *)at->content.bytes, length + 1) == length;
}

static bool is_vector(const struct candidate *at)
{
	// A stream buffer has two such triples, and then its locale.
	if (at->words[3] == at->words[0] || ch_process_module(at->tracer->typer.process, at->words[3]))
		return false;
	return at->words[0] <= at->words[1] && at->words[1] <= at->words[2] &&
	       at->words[0] < at->words[2] &&
	       ch_index_is_block_of(at->tracer->index, &at->hit, at->words[2] - at->words[0]);
}

// The root is black, and its parent is the header, which starts one word before this one.
static bool is_tree(const struct candidate *at)
{
	unsigned word = at->tracer->word;
	return at->hit.size > 4 * word && at->words[3] && ch_load(at->content.bytes, 4) == 1 &&
	       ch_word_at(at->tracer, at->content, word) == at->address - word;
}

// C's lists look the same, but for the count.
static bool is_list(const struct candidate *at)
{
	struct ch_tracer *tracer = at->tracer;
	uint64_t node = at->words[0], count = at->words[2];
	if (at->hit.size <= 2 * tracer->word || count > tracer->index->blocks->count ||
	    ch_word_at(tracer, at->content, tracer->word) != at->address)
		return false;
	// A node in the middle of a list looks like a header too, but lies at the start of its like.
	struct ch_hit own = ch_index_find(tracer->index, at->address);
	if (own.block != CH_NO_BLOCK && !own.offset && own.size == at->hit.size)
		return false;
	// Real lists are walked a few times at most. Look-alikes could each walk the same long chain.
	for (; count && node != at->address; count--) {
		if (++tracer->list_steps > LIST_STEPS_PER_BLOCK * tracer->index->blocks->count)
			return false;
		const uint8_t *bytes = ch_index_bytes(tracer->index, node, tracer->word);
		if (!bytes)
			return false;
		node = ch_load(bytes, tracer->word);
	}
	return !count && node == at->address;
}

static bool is_hash_table(const struct candidate *at)
{
	return (uint32_t)at->words[4] == FLOAT_ONE && at->words[1] <= at->hit.size &&
	       !at->words[2] == !at->words[3] &&
	       ch_index_is_block_of(at->tracer->index, &at->hit, at->words[1] * at->tracer->word);
}

static void follow_shape(const struct candidate *at, struct ch_site *site, unsigned index,
                         enum shape shape)
{
	struct ch_item item = {.address = at->words[index], .used = at->address, .spare = shape};
	if (item.address)
		ch_follow(at->tracer, site, &shape_way, at->address + index * at->tracer->word, item);
}

// False if no container starts at the view, which has `size` bytes.
static bool recognize(struct ch_tracer *tracer, struct ch_view view, uint64_t size,
                      struct candidate *at, enum shape *shape)
{
	if (!tracer->typer.uses_cxx || tracer->typer.uses_libcxx)
		return false;
	*at = (struct candidate){.tracer = tracer, .address = view.address};
	for (uint64_t i = 0; i < CH_LENGTH(at->words) && (i + 1) * tracer->word <= size; i++)
		at->words[i] = ch_word_at(tracer, view, i * tracer->word);
	at->hit = ch_index_find(tracer->index, at->words[0]);
	if (at->hit.block == CH_NO_BLOCK || at->hit.offset)
		return false;
	at->content.bytes = ch_index_bytes(tracer->index, at->hit.start, at->hit.size);
	static bool (*const tests[])(const struct candidate *) = {
	    [STRING] = is_string,  [VECTOR] = is_vector,           [TREE_NODE] = is_tree,
	    [LIST_NODE] = is_list, [HASH_BUCKETS] = is_hash_table,
	};
	for (*shape = 0; at->content.bytes && *shape < CH_LENGTH(tests); ++*shape) {
		if (tests[*shape](at))
			return true;
	}
	return false;
}

unsigned ch_shape_length(struct ch_tracer *tracer, uint64_t address)
{
	struct candidate at;
	uint64_t size = CH_LENGTH(at.words) * tracer->word;
	struct ch_view view = {address, ch_memory_bytes(tracer->index->memory, address, size)};
	enum shape shape;
	return view.bytes && recognize(tracer, view, size, &at, &shape) ? shapes[shape].length : 1;
}

// Returns the number of words that it has dealt with; 0 if there is no container.
static unsigned follow_container(struct ch_tracer *tracer, struct ch_site *site,
                                 struct ch_view view, uint64_t size)
{
	struct candidate at;
	enum shape shape;
	if (!recognize(tracer, view, size, &at, &shape))
		return 0;
	follow_shape(&at, site, 0, shape);
	if (shape == HASH_BUCKETS)
		follow_shape(&at, site, 2, HASH_NODE);
	return shape == VECTOR || shape == HASH_BUCKETS ? 3 : 1;
}

static struct ch_node *offset_node(struct ch_tracer *tracer, const struct ch_class *class,
                                   uint64_t offset)
{
	uint64_t key = ch_key_pair(class->id, offset);
	struct ch_node *node = ch_map_get(&tracer->offset_nodes, key).pointer;
	if (node)
		return node;
	struct ch_names *names = tracer->owners.names;
	CH_AUTO_FREE char *label =
	    ch_format("%s+%#" PRIx64, ch_names_text(names, class->identity.name), offset);
	struct ch_owner owner = {.kind = CH_OWNER_MEMBER, .label = ch_names_add(names, label)};
	node = ch_owners_hop(&tracer->owners, class->node, class->identity.name, owner);
	return ch_map_at(&tracer->offset_nodes, key)->pointer = node;
}

// With a class, the range is its block.
static void scan(struct ch_tracer *tracer, struct ch_node *node, const struct ch_class *class,
                 struct ch_range range)
{
	const unsigned word = tracer->word;
	struct ch_range rest = range;
	struct ch_run run = {range.start, range.end - range.start, NULL};
	if (run.size <= MOST_NAMED_OFFSET)
		run.bytes = ch_index_bytes(tracer->index, run.address, run.size);
	if (run.bytes)
		rest.start = rest.end;
	while (run.bytes || ch_memory_next_run(tracer->index->memory, &rest, &run)) {
		struct ch_view view = {run.address, CH_MOVE(run.bytes)};
		struct ch_sifting words = ch_sift(&tracer->sieve, run.address, view.bytes, run.size);
		for (uint64_t at, done = 0; ch_sifting_next(&words, &at);) {
			uint64_t value = ch_word_at(tracer, view, at) & tracer->address_mask;
			if (at < done || !ch_index_covers(tracer->index, value))
				continue;
			uint64_t offset = run.address + at - range.start;
			bool is_named = class && offset < MOST_NAMED_OFFSET;
			struct ch_site *site =
			    ch_word_site(tracer, is_named ? offset_node(tracer, class, offset) : node);
			unsigned taken = 0;
			if (tracer->typer.uses_cxx && !tracer->typer.uses_libcxx)
				taken = follow_container(tracer, site, ch_view_at(view, at), run.size - at);
			if (taken)
				done = at + taken * word;
			else
				ch_follow_word(tracer, site, run.address + at, value);
		}
	}
}

void ch_scan_shapes(struct ch_tracer *tracer, struct ch_node *node, uint64_t start, uint64_t end)
{
	scan(tracer, node, NULL, (struct ch_range){start, end});
}

void ch_scan_unknown_block(struct ch_tracer *tracer, const struct ch_hit *hit,
                           const struct ch_class *class)
{
	scan(tracer, class->node, class->identity.evidence == CH_EVIDENCE_VTABLE ? class : NULL,
	     (struct ch_range){hit->start, hit->start + hit->size});
}

void ch_scan_undescribed(struct ch_tracer *tracer, struct ch_site *site, struct ch_view view)
{
	if (!view.address) {
		ch_scan_untyped(tracer, site, view);
		return;
	}
	ch_site_open(tracer, site);
	ch_scan_shapes(tracer, site->place.node, view.address, view.address + site->slot->size);
}
