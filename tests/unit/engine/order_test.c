// The own and leak stages give a graph the same result however it is numbered.
#include "tests/unit/engine/sketch.h"

#include <criterion/criterion.h>

enum {
	GRAPHS = 1500,
	LAYOUTS = 6,
	ROOTS = 5,
	TYPES = 4,
	MEMBERS = 3,
	VERTICES = 40,
};

static const char *const type_names[TYPES] = {"A", "B", "C", "D"};

// As in a program, each member has one declaration.
struct member {
	enum ch_rank rank;
	bool is_array, is_hinted, is_to_base, is_link;
	uint32_t chain;
};

static struct member random_member(struct sketch *sketch, uint64_t *seed, unsigned type)
{
	struct member member = {.rank = CH_RANK_POINTER};
	if (sketch_roll(seed, 3))
		member.rank = sketch_roll(seed, CH_RANK_NONE);
	member.is_array = !sketch_roll(seed, 4);
	member.is_hinted = member.rank == CH_RANK_POINTER && !sketch_roll(seed, 4);
	member.is_to_base = member.rank <= CH_RANK_POINTER && !sketch_roll(seed, 4);
	member.is_link =
	    member.rank == CH_RANK_LINK || (member.rank == CH_RANK_COLLECTION && sketch_roll(seed, 2));
	member.chain = member.is_link ? sketch_chain(sketch, type_names[type]) : 0;
	return member;
}

static void add_member_edge(struct sketch *sketch, uint32_t source, unsigned number,
                            const struct member *member, uint32_t target)
{
	const struct sketch_vertex *vertices = sketch->vertices.items;
	const char *type = ch_names_text(&sketch->names, vertices[source].name);
	CH_AUTO_FREE char *path = ch_format("%s%s.m%u%s", type, *type < 'C' ? ":Base" : "", number,
	                                    member->is_array ? "[]" : "");
	struct ch_edge_kind *kind = sketch_edge(sketch, source, path, member->rank, target);
	kind->offset = kind->source_offset = 8 * number;
	// A tag may give a `void *` a type in some blocks and not in others.
	kind->is_opaque |= member->is_hinted && source % 3;
	kind->to_derived = member->is_to_base;
	if (member->is_to_base)
		kind->target = ch_names_add(&sketch->names, "Base");
	kind->is_link = kind->is_embedded = kind->to_link = member->is_link;
	kind->is_plain &= !member->is_link;
	kind->continues = member->is_link && vertices[source].name == vertices[target].name;
	kind->chain = kind->source_chain = member->chain;
}

static void add_random_heap(struct sketch *sketch, uint64_t seed)
{
	struct member members[TYPES][MEMBERS];
	for (unsigned i = 0; i < TYPES * MEMBERS; i++)
		members[i / MEMBERS][i % MEMBERS] = random_member(sketch, &seed, i / MEMBERS);
	for (unsigned i = 0; i < ROOTS; i++) {
		CH_AUTO_FREE char *name = ch_format("root%u", i);
		sketch_root(sketch, name,
		            sketch_roll(&seed, 2) * sketch_roll(&seed, CH_BAND_PARENT_THREADS));
	}
	// The sizes differ, since only an address tells apart a leaked cycle's blocks that are alike.
	for (unsigned i = ROOTS; i < VERTICES; i++)
		sketch_block(sketch, type_names[i % TYPES], 16ULL * i);
	for (uint64_t edges = 30 + sketch_roll(&seed, 80); edges; edges--) {
		uint32_t source = sketch_roll(&seed, VERTICES);
		uint32_t target = ROOTS + sketch_roll(&seed, VERTICES - ROOTS);
		unsigned number = sketch_roll(&seed, MEMBERS);
		if (source < ROOTS)
			sketch_edge(sketch, source, "", members[0][source % MEMBERS].rank, target);
		else if (number || sketch_roll(&seed, 2))
			add_member_edge(sketch, source, number, &members[source % TYPES][number], target);
		else
			sketch_edge(sketch, source, "", CH_RANK_WORD, target);
	}
}

Test(order, numbering_changes_no_owner)
{
	for (unsigned graph = 0; graph < GRAPHS; graph++) {
		struct sketch sketch = {0};
		add_random_heap(&sketch, graph);
		sketch_solve(&sketch, 0, false);
		CH_AUTO_FREE struct sketch_result *first = CH_MOVE(sketch.results);
		for (unsigned layout = 1; layout < LAYOUTS; layout++) {
			sketch_solve(&sketch, layout, layout % 2);
			unsigned i = 0;
			while (i < VERTICES - 1 && sketch_agree(&first[i], &sketch.results[i]))
				i++;
			const struct sketch_result *a = &first[i], *b = &sketch.results[i];
			cr_expect(sketch_agree(a, b),
			          "graph %u, layout %u, block %u: %s (%d %d %d), then %s (%d %d %d)", graph,
			          layout, i, ch_names_text(&sketch.names, a->path), a->state, a->confidence,
			          (int)a->ties, ch_names_text(&sketch.names, b->path), b->state, b->confidence,
			          (int)b->ties);
		}
		sketch_release(&sketch);
	}
}

Test(order, a_block_is_leaked_exactly_when_no_root_reaches_it)
{
	for (unsigned graph = 0; graph < GRAPHS; graph++) {
		struct sketch sketch = {0};
		add_random_heap(&sketch, graph);
		sketch_solve(&sketch, graph, false);
		uint64_t reached = (1 << ROOTS) - 1, reachable = 0, owned = 0;
		for (unsigned i = 0; i < VERTICES; i++) {
			CH_FOR_EACH (edge, &sketch.edges)
				reached |= (reached >> edge->source & 1) << edge->target;
			reachable |= (uint64_t)(sketch.results[i].state == CH_STATE_REACHABLE) << i;
			owned += sketch.results[i].path != 0;
		}
		cr_assert(reachable == reached && owned == VERTICES, "graph %u", graph);
		sketch_release(&sketch);
	}
}
