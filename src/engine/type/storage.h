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
};

// Adds the edge to a container's block. True if the caller should go on and scan it: it is then
// entered, and `view` has its bytes.
bool ch_enter_storage(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                      const struct ch_hit *hit, const struct ch_storage *storage,
                      struct ch_view *view);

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

// Scans elements that lie side by side in the storage that has been entered.
void ch_scan_contents(struct ch_scanner *scanner, struct ch_slot_place *container,
                      struct ch_view view, uint64_t count);
// The same, and at once even for a node.
void ch_scan_elements_of(struct ch_scanner *scanner, struct ch_slot_place *container,
                         struct ch_view view, uint64_t count);

// The view starts at the container.
ch_slot_scanner ch_scan_buffer, ch_scan_nodes, ch_scan_segments;
ch_slot_scanner ch_scan_in_place, ch_scan_polymorphic, ch_scan_erased;
