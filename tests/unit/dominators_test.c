#include "src/query/dominators.h"

#include "src/query/paths.h"
#include "src/query/ranking.h"
#include "src/query/retention.h"
#include "tests/unit/model.h"

enum {
	MOST_BLOCKS = 60,
	MOST_FAN_OUT = 4
};

static void flood(const struct ch_edges *edges, uint32_t from, const bool *barred, bool *reached)
{
	if (barred[from] || reached[from])
		return;
	reached[from] = true;
	for (uint32_t edge = edges->first[from]; edge < edges->first[from + 1]; edge++) {
		if (!ch_edge_is_weak(edges, edge))
			flood(edges, edges->target[edge], barred, reached);
	}
}

// By the definition: a block retains what is no longer reached once it is taken away.
static void assert_retained(const struct ch_snapshot *model, const struct ch_retention *retention,
                            ch_block removed)
{
	size_t count = model->live.count;
	bool barred[MOST_BLOCKS + 1] = {0}, rooted[MOST_BLOCKS + 1] = {0},
	                          reached[MOST_BLOCKS + 1] = {0};
	flood(&model->edges, count, barred, rooted);
	barred[removed] = true;
	flood(&model->edges, count, barred, reached);
	rooted[removed] = true;
	for (size_t head = 0; head < count; head++) {
		if (model->edges.owning_edge[head] == UINT32_MAX)
			flood(&model->edges, head, rooted, reached);
	}

	bool retained[MOST_BLOCKS] = {0};
	retained[removed] = true;
	struct ch_tally tally = ch_dominators_retained(retention->dominators, &model->live, retained);
	size_t wrong = 0, lost = 0;
	for (size_t block = 0; block < count; block++) {
		wrong += retained[block] == reached[block];
		lost += !reached[block];
	}
	cr_assert(!wrong && tally.count == lost && tally.bytes == 16 * lost);
	cr_assert_eq(retention->bytes[removed], 16 * lost);
}

Test(dominators, agree_with_brute_force_on_random_graphs)
{
	for (uint64_t round = 0, seed = 1; round < 600; round++) {
		uint32_t count = 1 + model_random(&seed, MOST_BLOCKS), fan_out = 1 + round % MOST_FAN_OUT;
		struct model_edge edges[(MOST_BLOCKS + 1) * MOST_FAN_OUT];
		size_t edge_count = 0;
		for (uint32_t source = 0; source <= count; source++) {
			for (uint32_t left = model_random(&seed, fan_out + 1); left; left--) {
				// Steps to a neighbour make the deep trees that path compression is for.
				uint32_t step =
				    model_random(&seed, round % 3 && model_random(&seed, 4) ? 3 : count);
				edges[edge_count++] = (struct model_edge){source, (source + step) % count};
			}
		}
		CH_AUTO(ch_snapshot) *model = model_graph(count, edges, edge_count);
		struct ch_edges *graph = &model->edges;
		graph->is_weak = round % 5 ? NULL : ch_alloc(edge_count, sizeof(bool));
		for (size_t edge = 0; graph->is_weak && edge < edge_count; edge++)
			graph->is_weak[edge] =
			    graph->owning_edge[graph->target[edge]] != edge && model_random(&seed, 2);
		CH_AUTO(ch_retention) *retention = ch_retention_create(model);
		for (ch_block block = 0; block < count; block++)
			assert_retained(model, retention, block);
	}
}

Test(dominators, a_long_list_needs_no_stack_and_folds_into_one_step)
{
	uint32_t count = 1000000;
	CH_ARRAY(struct model_edge) edges = {0};
	for (uint32_t block = 0; block < count; block++) {
		CH_PUSH(&edges, (struct model_edge){block, (block + 1) % count});
		CH_PUSH(&edges, (struct model_edge){block, block ? block - 1 : 0});
	}
	CH_PUSH(&edges, (struct model_edge){count, 0});
	CH_AUTO(ch_snapshot) *model = model_graph(count, edges.items, edges.count);
	CH_ARRAY_RELEASE(&edges);

	CH_AUTO(ch_dominators) *dominators = ch_dominators_create(model);
	CH_AUTO_FREE bool *chosen = ch_alloc(count, sizeof(*chosen));
	chosen[10] = true;
	cr_assert_eq(ch_dominators_retained(dominators, &model->live, chosen).count, count - 10);

	ch_path path = {0};
	ch_path_find(model, count - 1, &path);
	cr_assert(path.count == 3 && path.items[1].count == count - 2 &&
	          path.items[2].block == count - 1);
	cr_assert_eq(ch_edge_source(model, path.items[0].edge), CH_NO_BLOCK);
	CH_ARRAY_RELEASE(&path);

	ch_edge_list referrers = {0};
	ch_referrers_find(model, 5, &referrers);
	cr_assert(referrers.count == 1 && ch_edge_source(model, referrers.items[0]) == 6);
	CH_ARRAY_RELEASE(&referrers);
}

// Each rung's dominator is the top of the ladder, as far from its parent as can be.
Test(dominators, a_ladder_takes_no_quadratic_time)
{
	uint32_t rungs = 300000;
	CH_ARRAY(struct model_edge) edges = {0};
	for (uint32_t block = 0; block + 1 < rungs; block++) {
		CH_PUSH(&edges, (struct model_edge){block, block + 1});
		for (uint32_t rung = 0; !block && rung < rungs; rung++)
			CH_PUSH(&edges, (struct model_edge){0, rungs + rung});
	}
	for (uint32_t rung = 0; rung < rungs; rung++)
		CH_PUSH(&edges, (struct model_edge){rungs - 1, rungs + rung});
	CH_PUSH(&edges, (struct model_edge){2 * rungs, 0});
	CH_AUTO(ch_snapshot) *model = model_graph(2 * (size_t)rungs, edges.items, edges.count);
	CH_ARRAY_RELEASE(&edges);
	CH_AUTO(ch_retention) *retention = ch_retention_create(model);
	cr_assert_eq(retention->bytes[1], 16 * ((uint64_t)rungs - 1));
	cr_assert_eq(retention->dominators->parent[2 * rungs - 1], 0);
}

Test(dominators, a_page_of_a_ranking_is_that_of_a_whole_sort)
{
	for (uint64_t round = 0, seed = 1; round < 200; round++) {
		ch_ranking all = {0};
		uint32_t count = 1 + model_random(&seed, MOST_BLOCKS), figures[MOST_BLOCKS];
		for (ch_block block = 0; block < count; block++)
			CH_PUSH(&all, (struct ch_ranked){figures[block] = model_random(&seed, 9), block});
		size_t first = model_random(&seed, count), length = model_random(&seed, count + 2);
		ch_ranking_sort_page(&all, first, length);
		for (size_t place = first; place < CH_MIN(first + length, count); place++) {
			size_t before = 0;
			ch_block found = all.items[place].block;
			for (ch_block block = 0; block < count; block++)
				before += figures[block] > figures[found] ||
				          (figures[block] == figures[found] && block < found);
			cr_assert_eq(before, place);
		}
		CH_ARRAY_RELEASE(&all);
	}
}
