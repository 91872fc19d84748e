#include "src/engine/leaks/components.h"
#include "src/engine/model/index.h"

#include <criterion/criterion.h>

static uint64_t roll(uint64_t *seed, uint64_t limit)
{
	*seed = *seed * 6364136223846793005 + 1442695040888963407;
	return (*seed >> 20) % limit;
}

static void add_random_blocks(uint64_t *seed, uint64_t alignment, struct ch_blocks *blocks)
{
	// Now and then a gap or a block crosses a page of the index, or several zones.
	static const uint64_t scales[] = {64, 64, 64, 64, 64, 4096, 3 << 20, 5ULL << 30};
	uint64_t address = 0x550000000000;
	for (int i = 0; i < 300; i++) {
		address += roll(seed, 2) * roll(seed, scales[roll(seed, CH_LENGTH(scales))]);
		address = (address + alignment - 1) / alignment * alignment;
		uint64_t size = 8 + roll(seed, scales[roll(seed, CH_LENGTH(scales))]);
		ch_blocks_add(blocks, address, size);
		address += size;
	}
}

Test(index, agrees_with_a_binary_search)
{
	for (uint64_t round = 0, seed = 1; round < 20; round++) {
		struct ch_heap heap = {0};
		struct ch_memory memory = {.word_size = 8};
		struct ch_index index;
		add_random_blocks(&seed, round % 2 ? 8 : 16, &heap.live);
		cr_assert(ch_index_build(&heap, &memory, &(ch_ranges){0}, 2, &index));
		for (ch_block block = 0; block < heap.live.count; block++) {
			uint64_t start = heap.live.address[block], size = ch_blocks_size(&heap.live, block);
			const uint64_t probes[] = {
			    start - 1,        start,        start + roll(&seed, size),
			    start + size - 1, start + size, start + roll(&seed, 1ULL << 33)};
			for (size_t i = 0; i < CH_LENGTH(probes); i++)
				cr_assert_eq(ch_index_find(&index, probes[i]).block,
				             ch_blocks_search(&heap.live, probes[i]));
		}
		ch_index_release(&index);
		ch_blocks_release(&heap.live);
	}
}

Test(index, text_between_two_heaps_is_no_candidate)
{
	struct ch_heap heap = {0};
	struct ch_memory memory = {.word_size = 8};
	struct ch_index index;
	ch_blocks_add(&heap.live, 0x555555559000, 24);
	ch_blocks_add(&heap.live, 0x7ffff0000b70, 24);
	cr_assert(ch_index_build(&heap, &memory, &(ch_ranges){0}, 2, &index));
	cr_assert(ch_index_covers(&index, 0x7ffff0000b70 + 24));
	cr_assert_not(ch_index_covers(&index, ch_load("xxxxxx", 6)));
	ch_index_release(&index);
	ch_blocks_release(&heap.live);
}

// The same graph, with this many vertices for each of its own, of which the rest have no edges.
static uint32_t *components_apart(uint32_t count, const uint32_t *first, const uint32_t *target,
                                  uint32_t gap)
{
	CH_AUTO_FREE uint32_t *rows = ch_alloc(count * gap + 1, sizeof(*rows));
	CH_AUTO_FREE uint32_t *targets = ch_alloc(first[count], sizeof(*targets));
	for (uint32_t v = 0; v <= count * gap; v++)
		rows[v] = first[(v + gap - 1) / gap];
	for (uint32_t e = 0; e < first[count]; e++)
		targets[e] = target[e] * gap;
	uint32_t *component = ch_components(count * gap, rows, targets, 3);
	for (size_t v = 0; v < count; v++)
		component[v] = component[v * gap];
	return component;
}

Test(components, agree_with_the_transitive_closure)
{
	enum {
		VERTICES = 24,
		FAR_APART = 8000 // so that threads share them
	};
	for (uint64_t round = 0, seed = 2; round < 300; round++) {
		uint32_t first[VERTICES + 1] = {0}, target[3 * VERTICES], reaches[VERTICES];
		for (uint32_t v = 0; v < VERTICES; v++) {
			reaches[v] = 1U << v;
			first[v + 1] = first[v] + roll(&seed, 4);
			for (uint32_t e = first[v]; e < first[v + 1]; e++) {
				target[e] = roll(&seed, VERTICES);
				reaches[v] |= 1U << target[e];
			}
		}
		for (uint32_t via = 0; via < VERTICES; via++) {
			for (uint32_t v = 0; v < VERTICES; v++)
				reaches[v] |= reaches[v] >> via & 1 ? reaches[via] : 0;
		}
		CH_AUTO_FREE uint32_t *component =
		    components_apart(VERTICES, first, target, round % 4 ? 1 : FAR_APART);
		for (uint32_t a = 0; a < VERTICES; a++) {
			for (uint32_t b = 0; b < a; b++)
				cr_assert_eq(component[a] == component[b],
				             (reaches[a] >> b & reaches[b] >> a & 1) != 0);
		}
	}
}
