#include "src/engine/type/deferred.h"

#include "src/engine/type/storage.h"

enum {
	FEWEST_NODES = 4096,               // of one place, before any is put off
	NODES_AT_ONCE = CH_MOST_TAKEN - 64 // and the rest of a word of the bitmap
};

uint64_t *ch_deferred_bits_create(const struct ch_scanner *scanner)
{
	return ch_alloc_column(2 * ch_deferred_words(scanner), sizeof(uint64_t));
}

// The node's first edge must lead back to its container.
static bool is_known_by_kind(struct ch_scanner *scanner, struct ch_slot_place *container)
{
	uint32_t kind = ch_arrival_of(scanner->graph, scanner->source.block).kind;
	__auto_type known = &scanner->containers_by_kind;
	if (kind < known->count && known->items[kind])
		return known->items[kind] == container;
	if (kind != container->usual.kind && kind != container->last_kind)
		return false;
	ch_will_change_shared();
	while (known->count <= kind)
		CH_PUSH(known, NULL);
	known->items[kind] = container;
	return true;
}

bool ch_defer_node(struct ch_scanner *scanner, struct ch_slot_place *container)
{
	struct ch_deferred *deferred = &scanner->deferred;
	const struct ch_source *source = &scanner->source;
	if (!scanner->lane && !scanner->lanes && container->nodes < FEWEST_NODES) {
		container->nodes++;
		return false;
	}
	if (deferred->is_off || deferred->way || source->vertex != source->block ||
	    !is_known_by_kind(scanner, container) || scanner->lanes)
		return false;
	if (!deferred->bits)
		deferred->bits = ch_deferred_bits_create(scanner);
	uint64_t *word = ch_deferred_word(scanner, container, source->block),
	         bit = UINT64_C(1) << source->block % 64;
	ch_will_change_own(word);
	deferred->count += !(*word & bit);
	*word |= bit;
	return true;
}

void ch_reach_deferred(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                       const struct ch_hit *hit)
{
	const struct ch_container *layout = pointer->place->slot->layout;
	uint64_t address = hit->start + layout->at;
	const uint8_t *bytes = ch_index_bytes(scanner->index, address, layout->element.size);
	ch_enter(scanner, hit->block, hit);
	if (bytes)
		ch_scan_elements_of(scanner, pointer->place, (struct ch_view){address, bytes}, 1);
}

size_t ch_take_deferred(struct ch_scanner *scanner, struct ch_deferred *deferred,
                        const struct ch_lane *lane, ch_block *blocks)
{
	const size_t words = ch_deferred_words(scanner);
	size_t count = 0;
	for (; count < NODES_AT_ONCE && count < deferred->count; deferred->next++) {
		if (deferred->next == 2 * words) {
			// Containers nested very deeply would take a round of the bitmap for each level.
			deferred->is_off = deferred->count - count < words / (lane ? 32 * CH_LANES : 32);
			deferred->next = 0;
		}
		size_t group = deferred->next - (deferred->next < words ? 0 : words);
		if (lane && lane->lanes_of_blocks[group] != lane->number) {
			const uint8_t *from = lane->lanes_of_blocks + group;
			const uint8_t *own = memchr(from, (int)lane->number, words - group);
			deferred->next += (own ? (size_t)(own - from) : words - group) - 1;
			continue;
		}
		for (uint64_t bits = deferred->bits[deferred->next]; bits; bits &= bits - 1)
			blocks[count++] = 64 * group + __builtin_ctzll(bits);
		deferred->bits[deferred->next] = 0;
	}
	deferred->count -= count;
	return count;
}

void ch_resume_deferred(struct ch_scanner *scanner, struct ch_deferred *deferred,
                        const struct ch_lane *lane)
{
	const struct ch_graph *graph = scanner->graph;
	ch_block nodes[CH_MOST_TAKEN];
	const size_t count = ch_take_deferred(scanner, deferred, lane, nodes);
	for (const ch_block *node = nodes; node < nodes + count; node++) {
		struct ch_pointer pointer = {.address = graph->blocks->address[*node], .source = *node};
		pointer.way = deferred->way ? deferred->way : CH_WAY_DEFERRED;
		pointer.place = deferred->way
		                    ? ch_own_words(scanner)
		                    : scanner->containers_by_kind.items[ch_arrival_of(graph, *node).kind];
		ch_worklist_put(scanner, deferred->turn, pointer);
	}
}
