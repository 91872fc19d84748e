// The containers that keep each element in a node: lists, trees and hash tables.
//
// Every link of a node is followed, the backward ones too, so a chain that is broken in one
// direction loses nothing. A hash table's nodes are also entered from its buckets, which turns one
// long chain of cache misses into many short ones.
#include "src/engine/type/storage.h"

enum {
	BUCKETS_AT_ONCE = 4096
};

// For a node, a pointer's `used` is the address that ends the chain, and its `spare` the low bits
// of where it came from. A link back to there needs no look-up.
static bool leads_back(const struct ch_pointer *pointer, uint64_t link)
{
	return (uint32_t)link == pointer->spare && (link ^ pointer->address) >> 32 == 0;
}

void ch_reach_node(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                   const struct ch_hit *hit)
{
	const struct ch_container *layout = pointer->place->slot->layout;
	struct ch_storage storage = {.size = layout->at + layout->element.size,
	                             .slack = layout->slack,
	                             .name = layout->storage_name,
	                             .is_pooled = layout->is_pooled};
	struct ch_view node;
	if (!ch_enter_storage(scanner, pointer, hit, &storage, &node))
		return;
	for (unsigned i = 0; i < layout->link_count; i++) {
		uint64_t link = ch_word_at(scanner, node, layout->links[i]);
		if (link && link != pointer->used && !leads_back(pointer, link - layout->hook))
			ch_follow_within(scanner, pointer, node.address + layout->links[i],
			                 (struct ch_pointer){.address = link - layout->hook,
			                                     .used = pointer->used,
			                                     .spare = node.address,
			                                     .way = CH_WAY_NODE});
	}
	ch_scan_contents(scanner, pointer->place, ch_view_at(node, layout->at), 1);
}

// For buckets, a pointer's `used` is the address that ends the chain, and its `spare` their number.
static void scan_buckets(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                         const uint8_t *bytes)
{
	uint64_t now = CH_MIN(pointer->spare, BUCKETS_AT_ONCE),
	         hook = pointer->place->slot->layout->hook;
	if (now < pointer->spare) {
		struct ch_pointer rest = *pointer;
		rest.address += now * scanner->word;
		rest.spare -= now;
		rest.way = CH_WAY_MORE_BUCKETS;
		ch_worklist_put(scanner, CH_TURN_OWNING, rest);
	}
	for (uint64_t at = 0; at < now * scanner->word; at += scanner->word) {
		uint64_t node = ch_load(bytes + at, scanner->word);
		if (node && node != pointer->used)
			ch_follow_within(scanner, pointer, pointer->address + at,
			                 (struct ch_pointer){.address = node - hook,
			                                     .used = pointer->used,
			                                     .way = CH_WAY_NODE});
	}
}

void ch_reach_more_buckets(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                           const struct ch_hit *hit)
{
	const uint8_t *bytes =
	    ch_index_bytes(scanner->index, pointer->address, (uint64_t)pointer->spare * scanner->word);
	ch_enter(scanner, hit->block, hit);
	if (bytes)
		scan_buckets(scanner, pointer, bytes);
}

void ch_reach_buckets(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                      const struct ch_hit *hit)
{
	struct ch_storage storage = {.size = (uint64_t)pointer->spare * scanner->word,
	                             .name = pointer->place->slot->layout->index_name};
	struct ch_view buckets;
	if (!ch_enter_storage(scanner, pointer, hit, &storage, &buckets))
		return;
	uint64_t waste = 0;
	for (uint64_t at = 0; at < storage.size; at += scanner->word)
		waste += ch_word_at(scanner, buckets, at) ? 0 : scanner->word;
	ch_set_waste(scanner, hit->block, waste);
	scan_buckets(scanner, pointer, buckets.bytes);
}

void ch_scan_nodes(struct ch_scanner *scanner, struct ch_slot_place *place, struct ch_view view)
{
	const struct ch_container *layout = place->slot->layout;
	uint64_t stop = layout->stop ? ch_evaluate(layout->stop, view) : 0;
	uint64_t buckets = layout->buckets ? ch_evaluate(layout->buckets, view) : 0;
	// A table may keep a single bucket in itself.
	if (buckets && buckets - view.address >= place->slot->size) {
		uint64_t count = ch_evaluate(layout->count, view);
		ch_follow(scanner, CH_TURN_OWNING, view.address + ch_first_offset(layout->buckets),
		          (struct ch_pointer){.address = buckets,
		                              .used = stop,
		                              .spare = CH_MIN(count, UINT32_MAX),
		                              .place = place,
		                              .way = CH_WAY_BUCKETS});
	}
	for (unsigned i = 0; i < layout->address_count; i++) {
		uint64_t node = ch_evaluate(layout->addresses[i], view);
		if (node && node != stop)
			ch_follow(scanner, CH_TURN_OWNING, view.address + ch_first_offset(layout->addresses[i]),
			          (struct ch_pointer){.address = node - layout->hook,
			                              .used = stop,
			                              .place = place,
			                              .way = CH_WAY_NODE});
	}
}
