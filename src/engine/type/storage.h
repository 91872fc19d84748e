// The blocks of containers. Where a container's members contradict each other, or a block is not
// the size that they imply, its words are followed as untyped.
#pragma once

#include "src/engine/type/pointers.h"

// What a container knows of a block of its own.
struct ch_storage {
	uint64_t size;
	uint64_t slack; // it may be this much larger, as with a hash kept in a node
	uint64_t waste;
	ch_name name;
	bool is_text;    // it is not scanned at all
	bool is_pooled;  // the container has an allocator of its own, and may use part of a block
	bool is_guessed; // from its shape alone
	bool is_guessed_text;
};

// Adds the edge to a container's block. True if the caller should go on and scan it: it is then
// entered, and `view` has its bytes.
bool ch_enter_any_storage(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                          const struct ch_hit *hit, const struct ch_storage *storage,
                          struct ch_view *view);

static inline bool ch_is_plain_case(const struct ch_scanner *scanner,
                                    const struct ch_pointer *pointer)
{
	return scanner->is_plain_pass &&
	       !(pointer->flags & ~(CH_FROM_FIRM | CH_FROM_DOUBTED | CH_FROM_BEHIND_WORD));
}

// The same. Most blocks of a C++ heap come this way, are new, and are just like the last.
__attribute__((always_inline)) static inline bool
ch_enter_storage(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                 const struct ch_hit *hit, const struct ch_storage *storage, struct ch_view *view)
{
	const struct ch_slot_place *place = pointer->place;
	struct ch_graph *graph = scanner->graph;
	if (place->usual.name != storage->name || !ch_is_plain_case(scanner, pointer) ||
	    hit->block == CH_NO_BLOCK || hit->offset || graph->entries[hit->block].arrival ||
	    storage->size > hit->size || storage->waste >= CH_LARGE_WASTE ||
	    ch_verdict_of(scanner, hit->block) ||
	    (hit->size - storage->size >= 8 &&
	     !ch_index_is_block_of(scanner->index, hit, storage->size)))
		return ch_enter_any_storage(scanner, pointer, hit, storage, view);
	*view = (struct ch_view){hit->start, NULL};
	if (!storage->is_text &&
	    !(view->bytes = ch_index_bytes(scanner->index, hit->start, storage->size)))
		return ch_enter_any_storage(scanner, pointer, hit, storage, view);
	graph->entries[hit->block] = (struct ch_vertex_entry){
	    .arrival = place->usual.arrival,
	    .waste = storage->waste,
	    .is_firm = (pointer->flags & (CH_FROM_FIRM | CH_FROM_BEHIND_WORD)) == CH_FROM_FIRM,
	    .is_behind_word = (pointer->flags & CH_FROM_BEHIND_WORD) != 0,
	    .is_confirmed = true,
	    .is_doubted = (pointer->flags & CH_FROM_DOUBTED) != 0,
	    .holder = pointer->source};
	ch_count_edge(graph, place->usual.kind);
	graph->reached++;
	if (storage->is_text)
		return false;
	scanner->source = (struct ch_source){.vertex = hit->block,
	                                     .block = hit->block,
	                                     .extent = {hit->start, hit->start + hit->size},
	                                     .start = hit->start,
	                                     .flags = pointer->flags};
	return true;
}

// Follows a link or an index entry of the storage that has just been entered. The edge starts at
// the container, so the order in which its nodes are found does not show in the graph.
__attribute__((always_inline)) static inline void
ch_follow_within(struct ch_scanner *scanner, const struct ch_pointer *container, uint64_t from,
                 struct ch_pointer pointer)
{
	if (pointer.address >> CH_ADDRESS_BITS)
		return;
	pointer.place = container->place;
	pointer.source = container->source;
	pointer.flags = container->flags;
	if (scanner->graph->has_references) {
		pointer.reference = ch_reference_add(scanner, from);
		scanner->graph->references.items[pointer.reference].holder = container->source;
	}
	ch_worklist_put(scanner, pointer.way == CH_WAY_STRIPPED ? CH_TURN_OPAQUE : CH_TURN_OWNING,
	                pointer);
}

// The scope of a container's keys or values: in a block of its own, or in what is being scanned.
typedef struct ch_scope *ch_element_scope(struct ch_scanner *scanner,
                                          struct ch_slot_place *container, bool is_key);
ch_element_scope ch_scope_in_storage, ch_scope_in_place;

// Scans elements that lie side by side in the storage that has been entered.
void ch_scan_contents(struct ch_scanner *scanner, struct ch_slot_place *container,
                      struct ch_view view, uint64_t count);
// The same, and at once even for a node.
void ch_scan_elements_of(struct ch_scanner *scanner, struct ch_slot_place *container,
                         struct ch_view view, uint64_t count);

// The view starts at the container.
ch_slot_scanner ch_scan_buffer, ch_scan_nodes, ch_scan_segments, ch_scan_parts;
ch_slot_scanner ch_scan_in_place, ch_scan_polymorphic, ch_scan_erased, ch_scan_target;

// As ch_scan. If the value is watched, it is noted as a map's key or value.
static inline void ch_scan_in_role(struct ch_scanner *scanner, struct ch_scope *scope,
                                   struct ch_view view, enum ch_role role)
{
	ch_typed_values *watched = scanner->watched;
	size_t before = watched->count;
	ch_scan(scanner, scope, view);
	if (watched->count > before && watched->items[before].address == view.address)
		watched->items[before].role = role;
}
