#include "src/engine/type/deferred.h"

#include "src/engine/type/storage.h"

enum {
	FEWEST_NODES = 4096, // of one place, before any is put off
	NODES_AT_ONCE = 32,
	PREFETCHED_WORDS = 3 // of the bitmap
};

static size_t word_count(const struct ch_scanner *scanner)
{
	return scanner->graph->blocks->count / 64 + 1;
}

// The block of the lowest bit.
static ch_block block_at(const struct ch_scanner *scanner, size_t word, uint64_t bits)
{
	return 64 * (word < word_count(scanner) ? word : word - word_count(scanner)) +
	       __builtin_ctzll(bits);
}

bool ch_defer_node(struct ch_scanner *scanner, struct ch_slot_place *container)
{
	struct ch_deferred *deferred = &scanner->deferred;
	const struct ch_source *source = &scanner->source;
	if (container->nodes < FEWEST_NODES) {
		container->nodes++;
		return false;
	}
	if (deferred->is_off || source->vertex != source->block)
		return false;
	// The node's first edge must lead back to its container.
	uint32_t kind = ch_arrival_of(scanner->graph, source->block).kind;
	if (kind != container->usual.kind && kind != container->last_kind)
		return false;
	while (deferred->containers.count <= kind)
		CH_PUSH(&deferred->containers, NULL);
	struct ch_slot_place **known = &deferred->containers.items[kind];
	if (*known && *known != container)
		return false;
	*known = container;
	if (!deferred->bits)
		deferred->bits = ch_alloc(2 * word_count(scanner) + PREFETCHED_WORDS, sizeof(uint64_t));
	// Plain pointers come in a second round, when most of their targets are settled.
	const struct ch_element *element = &container->slot->layout->element;
	bool is_later = element->value->kind == CH_TYPE_POINTER;
	uint64_t *word = &deferred->bits[is_later * word_count(scanner) + source->block / 64],
	         bit = UINT64_C(1) << source->block % 64;
	deferred->count += !(*word & bit);
	*word |= bit;
	return true;
}

static void scan_node(struct ch_scanner *scanner, ch_block block)
{
	struct ch_slot_place *container =
	    scanner->deferred.containers.items[ch_arrival_of(scanner->graph, block).kind];
	const struct ch_container *layout = container->slot->layout;
	struct ch_hit hit = ch_index_block(scanner->index, block);
	uint64_t address = hit.start + layout->at;
	const uint8_t *bytes = ch_index_bytes(scanner->index, address, layout->element.size);
	ch_enter(scanner, block, &hit);
	if (bytes)
		ch_scan_elements_of(scanner, container, (struct ch_view){address, bytes}, 1);
}

// gcc would drop a call to a function that only prefetches.
__attribute__((always_inline)) static inline void prefetch_nodes(const struct ch_scanner *scanner,
                                                                 size_t word)
{
	for (uint64_t bits = scanner->deferred.bits[word]; bits; bits &= bits - 1) {
		uint64_t address = scanner->index->blocks->address[block_at(scanner, word, bits)];
		const uint8_t *bytes = ch_index_bytes(scanner->index, address, 1);
		if (bytes) {
			__builtin_prefetch(bytes + 8);
			__builtin_prefetch(bytes + 71);
		}
	}
}

void ch_scan_deferred(struct ch_scanner *scanner)
{
	struct ch_deferred *deferred = &scanner->deferred;
	size_t words = 2 * word_count(scanner);
	for (unsigned done = 0; done < NODES_AT_ONCE && deferred->count; deferred->next++) {
		if (deferred->next == words) {
			// Containers nested very deeply would take a round of the bitmap for each level.
			deferred->is_off = deferred->count < words / 64;
			deferred->next = 0;
		}
		if (deferred->bits[deferred->next + PREFETCHED_WORDS])
			prefetch_nodes(scanner, deferred->next + PREFETCHED_WORDS);
		uint64_t bits = deferred->bits[deferred->next];
		deferred->bits[deferred->next] = 0;
		for (; bits; bits &= bits - 1, done++, deferred->count--)
			scan_node(scanner, block_at(scanner, deferred->next, bits));
	}
}
