#include "tests/unit/engine/rules.h"

TestSuite(leaks, .fini = release_heap);

static bool is_direct(uint32_t vertex)
{
	enum ch_state state = result_of(vertex).state;
	cr_assert(state == CH_STATE_LEAKED || state == CH_STATE_LEAKED_INDIRECT);
	return state == CH_STATE_LEAKED;
}

Test(leaks, a_direct_leak_owns_what_it_holds)
{
	uint32_t job = block("Job"), name = held(job, "Job.name", CH_RANK_POINTER, "char[]");
	uint32_t kept = held(global("g_kept"), "", CH_RANK_WORD, "Queue");
	edge(job, "Job.queue", CH_RANK_UNIQUE, kept);
	EXPECT_OWNER(job, "(leaked) → Job");
	EXPECT_OWNER(name, "(leaked) → Job → Job.name");
	EXPECT_OWNER(kept, "g_kept");
	cr_expect(is_direct(job));
	cr_expect_not(is_direct(name));
}

Test(leaks, blocks_of_no_type_are_grouped_by_size)
{
	uint32_t small = sketch_block(&heap, NULL, 24), large = sketch_block(&heap, NULL, 40);
	EXPECT_OWNER(small, "(leaked) → 24-byte block");
	EXPECT_OWNER(large, "(leaked) → 40-byte block");
}

Test(leaks, one_block_of_a_ring_is_direct)
{
	for (uint32_t i = 0; i < 5; i++)
		block("Peer");
	for (uint32_t i = 0; i < 5; i++)
		edge(i, "Peer.other", CH_RANK_SHARED, (i + 1) % 5);
	sketch_solve(&heap, 1, false);
	unsigned direct = 0, indirect = 0;
	for (uint32_t i = 0; i < 5; i++) {
		direct += heap.results[i].state == CH_STATE_LEAKED;
		indirect += heap.results[i].state == CH_STATE_LEAKED_INDIRECT;
	}
	cr_expect_eq(direct, 1);
	cr_expect_eq(indirect, 4);
}

Test(leaks, no_block_of_a_cycle_is_direct_when_another_leak_holds_it)
{
	uint32_t holder = block(NULL), a = held(holder, "", CH_RANK_WORD, "A");
	uint32_t b = held(a, "A.b", CH_RANK_SHARED, "B");
	edge(b, "B.a", CH_RANK_SHARED, a);
	EXPECT_OWNER(b, "(leaked) → 32-byte block → A.b");
	cr_expect_not(is_direct(a));
}

Test(leaks, a_struct_stands_for_a_cycle_before_larger_text_or_storage)
{
	uint32_t document = block("Document"), text = sketch_block(&heap, "char[]", 4096);
	uint32_t buffer = sketch_block(&heap, "std::vector<Page> buffer", 4096);
	edge(document, "Document.text", CH_RANK_UNIQUE, text);
	edge(document, "Document.pages", CH_RANK_UNIQUE, buffer);
	edge(text, "", CH_RANK_WORD, document);
	edge(buffer, "", CH_RANK_UNIQUE, document);
	cr_expect(is_direct(document));
	EXPECT_OWNER(text, "(leaked) → Document → Document.text");
	EXPECT_OWNER(buffer, "(leaked) → Document → Document.pages");
}

Test(leaks, a_parent_stands_for_a_cycle_with_its_larger_child)
{
	uint32_t parent = block("Window"), child = sketch_block(&heap, "Button", 512);
	edge(parent, "Window.button", CH_RANK_UNIQUE, child);
	edge(child, "Button.parent", CH_RANK_REFERENCE, parent);
	EXPECT_OWNER(child, "(leaked) → Window → Window.button");
}

Test(leaks, the_largest_stands_for_a_cycle_of_equals)
{
	uint32_t small = block("Small"), large = sketch_block(&heap, "Large", 512);
	edge(small, "Small.large", CH_RANK_SHARED, large);
	edge(large, "Large.small", CH_RANK_SHARED, small);
	EXPECT_OWNER(small, "(leaked) → Large → Large.small");
}

Test(leaks, a_stale_word_holds_no_leak)
{
	uint32_t text = block("char[]"), document = held(text, "", CH_RANK_STALE, "Document");
	EXPECT_OWNER(document, "(leaked) → Document");
	cr_expect(is_direct(document));
	cr_expect(is_direct(text));
}

// They are more than one slice of the search.
Test(leaks, each_of_many_direct_leaks_owns_what_it_holds)
{
	enum {
		COUNT = 160000
	};
	for (uint32_t i = 0; i < COUNT; i++)
		held(block("Job"), "Job.name", CH_RANK_POINTER, "char[]");
	sketch_solve(&heap, 1, false);
	size_t right = 0;
	for (size_t i = 0; i < COUNT; i++) {
		const struct sketch_result *job = &heap.results[2 * i], *name = job + 1;
		right += job->state == CH_STATE_LEAKED && name->state == CH_STATE_LEAKED_INDIRECT &&
		         strcmp(ch_names_text(&heap.names, name->path), "(leaked) → Job → Job.name") == 0;
	}
	cr_expect_eq(right, COUNT);
}
