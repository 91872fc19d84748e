// The containers that keep each element in a node: lists, trees and hash tables.
//
// Every link of a node is followed, the backward ones too, so a chain that is broken in one
// direction loses nothing. A hash table's nodes are also entered from its buckets, which turns one
// long chain of cache misses into many short ones.
#include "src/analysis/containers/decoder.h"

enum {
	MOST_ENTRIES = 3
};

struct nodes_layout {
	uint64_t header;                // the offset that the first and last nodes link back to
	uint64_t entries[MOST_ENTRIES]; // the offsets of the pointers to nodes
	unsigned entry_count;
	unsigned first_link, links; // in words
	uint64_t element_offset;
	struct ch_element element;
	struct ch_storage node;

	uint64_t buckets, bucket_count; // offsets, for a hash table
	ch_name buckets_name;
};

static const struct ch_way node_way;

// An item's `used` is the header's address, and its `spare` the low bits of where it came from.
static void follow_node(struct ch_tracer *tracer, struct ch_site *site, struct ch_view view,
                        uint64_t offset, uint64_t header)
{
	uint64_t node = ch_word_at(tracer, view, offset);
	if (node && node != header)
		ch_follow(tracer, site, &node_way, view.address + offset,
		          (struct ch_item){.address = node, .used = header, .spare = view.address});
}

// A link back to the node that led here needs no look-up.
static bool leads_back(const struct ch_item *item, uint64_t link)
{
	return (uint32_t)link == item->spare && (link ^ item->address) >> 32 == 0;
}

static void reach_node(struct ch_tracer *tracer, struct ch_queue *queue, const struct ch_item *item,
                       const struct ch_hit *hit)
{
	const struct nodes_layout *layout = queue->site->slot->layout;
	struct ch_view node;
	if (!ch_claim_storage(tracer, queue, item, hit, &layout->node, &node))
		return;
	for (unsigned i = 0; i < layout->links; i++) {
		uint64_t offset = (layout->first_link + i) * tracer->word;
		if (!leads_back(item, ch_word_at(tracer, node, offset)))
			follow_node(tracer, queue->site, node, offset, item->used);
	}
	ch_scan_contents(tracer, queue->site, &layout->element,
	                 ch_view_at(node, layout->element_offset), 1);
}

static const struct ch_way node_way = {.reach = reach_node, .rank = CH_RANK_UNIQUE};

static void scan_nodes(struct ch_tracer *tracer, struct ch_site *site, struct ch_view view)
{
	const struct nodes_layout *layout = site->slot->layout;
	for (unsigned i = 0; i < layout->entry_count; i++)
		follow_node(tracer, site, view, layout->entries[i], view.address + layout->header);
}

// An item's `used` is the header's address, and its `spare` the number of buckets.
static void reach_buckets(struct ch_tracer *tracer, struct ch_queue *queue,
                          const struct ch_item *item, const struct ch_hit *hit)
{
	const struct nodes_layout *layout = queue->site->slot->layout;
	struct ch_storage storage = {.size = (uint64_t)item->spare * tracer->word,
	                             .name = layout->buckets_name};
	struct ch_view buckets;
	if (!ch_claim_storage(tracer, queue, item, hit, &storage, &buckets))
		return;
	struct ch_class *class = ch_class_of(tracer, hit->block);
	for (uint64_t at = 0; at < storage.size; at += tracer->word) {
		class->waste += ch_word_at(tracer, buckets, at) ? 0 : tracer->word;
		follow_node(tracer, queue->site, buckets, at, item->used);
	}
}

static const struct ch_way buckets_way = {.reach = reach_buckets, .rank = CH_RANK_UNIQUE};

static void scan_hash_table(struct ch_tracer *tracer, struct ch_site *site, struct ch_view view)
{
	const struct nodes_layout *layout = site->slot->layout;
	uint64_t buckets = ch_word_at(tracer, view, layout->buckets);
	uint64_t count = ch_word_at(tracer, view, layout->bucket_count);
	// libstdc++ keeps a single bucket inside the table.
	if (buckets && buckets - view.address >= site->slot->size)
		ch_follow(tracer, site, &buckets_way, view.address + layout->buckets,
		          (struct ch_item){.address = buckets,
		                           .used = view.address + layout->header,
		                           .spare = CH_MIN(count, UINT32_MAX)});
	scan_nodes(tracer, site, view);
}

// What differs between the kinds and the libraries. Sizes are in words.
struct shape {
	const char *header; // the member, which also tells the library
	const char *entries[MOST_ENTRIES];
	unsigned first_link, links;
	unsigned node_header;
	unsigned flag_bytes; // after the node's header; an element may follow in the same word
	// A lone 8-byte number is aligned to its size, even on a CPU where a member would not be.
	bool aligns_numbers;
};

static bool decode(struct ch_tracer *tracer, struct ch_slot *slot, const struct shape shapes[2])
{
	struct nodes_layout *layout = CH_NEW_LAYOUT(tracer, slot, struct nodes_layout);
	const struct shape *shape = shapes;
	if (!ch_find_word(tracer, slot, shape->header, &layout->header))
		shape++;
	if (!ch_find_word(tracer, slot, shape->header, &layout->header) ||
	    !ch_element_of(tracer, slot->type, &layout->element))
		return false;
	for (const char *const *entry = shape->entries; entry < shape->entries + MOST_ENTRIES && *entry;
	     entry++) {
		if (!ch_find_word(tracer, slot, *entry, &layout->entries[layout->entry_count++]))
			return false;
	}
	slot->scan = scan_nodes;
	layout->first_link = shape->first_link;
	layout->links = shape->links;
	const struct ch_element *element = &layout->element;
	bool is_wide_number = !element->key && element->size == 8 &&
	                      !ch_type_is_record(element->value) &&
	                      element->value->kind != CH_TYPE_ARRAY;
	layout->element_offset =
	    ch_align_up(shape->node_header * tracer->word + shape->flag_bytes,
	                shape->aligns_numbers && is_wide_number ? 8 : element->alignment);
	layout->node = (struct ch_storage){
	    .size = layout->element_offset + layout->element.size,
	    .optional = tracer->word,
	    .name = ch_typer_part_name(&tracer->typer, slot->type, "node"),
	    .is_pooled = layout->element.is_pooled,
	};
	return true;
}

bool ch_decode_list(struct ch_tracer *tracer, struct ch_slot *slot)
{
	static const struct shape shapes[] = {
	    {"_M_node", {"_M_node._M_next", "_M_node._M_prev"}, 0, 2, 2, 0, false},
	    {"__end_", {"__end_.__next_", "__end_.__prev_"}, 0, 2, 2, 0, false},
	};
	return decode(tracer, slot, shapes);
}

bool ch_decode_forward_list(struct ch_tracer *tracer, struct ch_slot *slot)
{
	static const struct shape shapes[] = {
	    {"_M_head", {"_M_head"}, 0, 1, 1, 0, true},
	    {"__before_begin_", {"__before_begin_"}, 0, 1, 1, 0, false},
	};
	return decode(tracer, slot, shapes);
}

bool ch_decode_tree(struct ch_tracer *tracer, struct ch_slot *slot)
{
	static const struct shape shapes[] = {
	    {"_M_header",
	     {"_M_header._M_parent", "_M_header._M_left", "_M_header._M_right"},
	     1,
	     3,
	     4,
	     0,
	     false},
	    {"__pair1_|__end_node_", {"__pair1_|__end_node_", "__begin_node_"}, 0, 3, 3, 1, false},
	};
	return decode(tracer, slot, shapes);
}

bool ch_decode_hash_table(struct ch_tracer *tracer, struct ch_slot *slot)
{
	static const struct shape shapes[] = {
	    {"_M_before_begin", {"_M_before_begin"}, 0, 1, 1, 0, true},
	    {"__p1_|__first_node_", {"__p1_|__first_node_"}, 0, 1, 2, 0, false},
	};
	if (!decode(tracer, slot, shapes))
		return false;
	struct nodes_layout *layout = (struct nodes_layout *)slot->layout;
	slot->scan = scan_hash_table;
	layout->buckets_name = ch_typer_part_name(&tracer->typer, slot->type, "buckets");
	return ch_find_word(tracer, slot, "_M_buckets|__bucket_list_", &layout->buckets) &&
	       ch_find_word(tracer, slot,
	                    "_M_bucket_count|__bucket_list_.__data_|__bucket_list_.__size_",
	                    &layout->bucket_count);
}
