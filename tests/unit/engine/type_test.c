// The type stage on a process with no modules or threads: one mapping of roots, and a few blocks.
#include "src/engine/type/typing.h"

#include <criterion/criterion.h>
#include <elf.h>

enum {
	BLOCKS = 4,
	WORDS = 512, // of the mapping, and of the heap
	BLOCK_SIZE = 48,
	STRIDE = 128,
};

#define MAPPING UINT64_C(0x7f0000000000)
#define HEAP UINT64_C(0x550000000000)

static uint64_t root_words[WORDS], heap_words[WORDS];

// What the stage made of each block.
static struct {
	bool is_reached;
	enum ch_rank rank; // of its first edge
	ch_vertex holder;
} found[BLOCKS];

static size_t further_edges;

static uint64_t address_of(ch_block block)
{
	return HEAP + (block + 1ULL) * STRIDE;
}

static uint64_t *words_of(ch_block block)
{
	return &heap_words[(address_of(block) - HEAP) / 8];
}

static void add_segment(struct ch_process *process, uint64_t start, const uint64_t *words)
{
	CH_PUSH(&process->memory.segments, (struct ch_segment){.start = start,
	                                                       .end = start + sizeof(heap_words),
	                                                       .bytes = (const uint8_t *)words,
	                                                       .present = sizeof(heap_words),
	                                                       .access = CH_READ | CH_WRITE});
}

static void run_stage(const struct ch_process *process, const struct ch_index *index)
{
	struct ch_names names = {0};
	struct ch_symbols *symbols = ch_symbols_create(process, &(struct ch_symbols_options){0});
	struct ch_type_catalog *catalog = ch_type_catalog_create(process, symbols, &names, NULL);
	struct ch_roots *roots = ch_roots_find(catalog, index, &(ch_ranges){0}, &(ch_ranges){0});
	struct ch_typing *typing = ch_type_heap(
	    catalog, index, roots, &(struct ch_typing_options){.jobs = 1, .is_complete = true});
	const struct ch_graph *graph = &typing->graph;
	for (ch_block block = 0; block < BLOCKS; block++) {
		found[block].is_reached = !graph->entries[block].is_unreached;
		found[block].rank = graph->kinds.items[ch_arrival_of(graph, block).kind].rank;
		found[block].holder = graph->entries[block].holder;
	}
	further_edges = graph->edges.count;
	ch_typing_destroy(typing);
	ch_roots_destroy(roots);
	ch_type_catalog_destroy(catalog);
	ch_symbols_destroy(symbols);
	ch_names_release(&names);
}

static void type_heap(void)
{
	struct ch_process process = {
	    .cpu = ch_cpu_for_elf(EM_X86_64, 8), .page_size = 4096, .memory.word_size = 8};
	add_segment(&process, HEAP, heap_words);
	add_segment(&process, MAPPING, root_words);
	ch_memory_finish(&process.memory);
	CH_AUTO(ch_heap) *heap = CH_NEW(struct ch_heap);
	struct ch_allocator allocator = {.name = "made-up"};
	ch_ranges_add(&allocator.managed, HEAP, HEAP + sizeof(heap_words));
	CH_PUSH(&allocator.rounding, (struct ch_rounding){UINT64_MAX, 15});
	CH_PUSH(&heap->allocators, allocator);
	for (ch_block block = 0; block < BLOCKS; block++)
		ch_blocks_add(&heap->live, address_of(block), BLOCK_SIZE);
	struct ch_index index;
	cr_assert(ch_index_build(heap, &process.memory, &(ch_ranges){0}, 2, &index));
	run_stage(&process, &index);
	ch_index_release(&index);
	ch_memory_release(&process.memory);
}

Test(type, words_lead_from_a_root_through_blocks)
{
	root_words[7] = address_of(2);
	words_of(2)[3] = address_of(0);
	type_heap();
	cr_expect(found[2].is_reached && found[2].holder >= BLOCKS);
	cr_expect(found[0].is_reached && found[0].holder == 2);
	cr_expect_eq(found[0].rank, CH_RANK_WORD);
	cr_expect_not(found[1].is_reached || found[3].is_reached);
}

Test(type, a_pointer_into_a_block_or_just_past_it_is_interior)
{
	root_words[0] = address_of(0) + 17;
	root_words[1] = address_of(1) + BLOCK_SIZE;
	root_words[2] = address_of(2) + BLOCK_SIZE + 16;
	type_heap();
	cr_expect(found[0].is_reached && found[0].rank == CH_RANK_INTERIOR);
	cr_expect(found[1].is_reached && found[1].rank == CH_RANK_INTERIOR);
	cr_expect_not(found[2].is_reached);
}

Test(type, an_unaligned_pointer_reaches_a_block)
{
	uint64_t address = address_of(1);
	memcpy((uint8_t *)root_words + 3, &address, sizeof(address));
	type_heap();
	cr_expect(found[1].is_reached);
}

Test(type, a_word_between_blocks_is_no_root)
{
	words_of(0)[BLOCK_SIZE / 8] = address_of(1);
	root_words[0] = address_of(0);
	type_heap();
	cr_expect_not(found[1].is_reached);
}

Test(type, only_the_second_edge_to_a_block_is_listed)
{
	root_words[0] = address_of(0);
	root_words[1] = address_of(1);
	words_of(0)[0] = words_of(1)[0] = address_of(2);
	type_heap();
	cr_expect_lt(found[2].holder, 2);
	cr_expect_eq(further_edges, 1);
}

Test(type, unreached_blocks_have_edges_only_to_each_other)
{
	root_words[0] = address_of(0);
	words_of(3)[0] = address_of(0);
	words_of(3)[1] = address_of(1);
	type_heap();
	cr_expect(!found[1].is_reached && found[1].holder == 3);
	cr_expect(!found[3].is_reached && found[3].holder == CH_NO_VERTEX);
	cr_expect_geq(found[0].holder, BLOCKS);
	cr_expect_eq(further_edges, 0);
}
