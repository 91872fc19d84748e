#include "src/engine/own/slices.h"

#include "base/parallel.h"
#include "src/engine/own/steps.h"

enum {
	TASK = 1 << 12, // vertices
	TASKS = 32,
	SAMPLES = 64 // targets that make the common classes before the threads begin
};

// An edge that leaves a slice, and is to be queued or may show a tie.
struct lead {
	uint32_t source; // its class
	uint32_t kind : 30, is_outranked : 1, has_class : 1;
	uint32_t target;
};

struct settled {
	uint32_t vertex, class;
};

struct task {
	_Alignas(CH_CACHE_LINE) size_t settled_count, left_count;
	size_t blocks; // among the settled
	struct leads {
		struct lead *items;
		size_t count, capacity;
	} leads;
	struct settled settled[TASK];
	uint32_t left[TASK]; // targets that show a tie, or whose class is not at hand
};

struct ch_slice {
	size_t count; // of the tasks in use
	struct task tasks[TASKS];
};

static struct ch_slice *slice_of(struct ch_search *search)
{
	if (!search->slice)
		search->slice = ch_alloc_aligned(1, sizeof(*search->slice));
	return search->slice;
}

void ch_slice_destroy(struct ch_slice *slice)
{
	for (size_t i = 0; slice && i < TASKS; i++)
		CH_ARRAY_RELEASE(&slice->tasks[i].leads);
	free(slice);
}

static void find_leads(void *context, size_t index)
{
	const struct ch_search *search = context;
	struct task *task = &search->slice->tasks[index];
	const struct ch_subgraph subgraph = *search->subgraph;
	const struct settled *settled = task->settled;
	const size_t end = task->settled_count;
	struct leads leads = task->leads;
	leads.count = 0;
	const struct ch_queue *queue = NULL;
	for (size_t at = 0; at < end; at++) {
		if (at + CH_EDGES_AHEAD < end) {
			__builtin_prefetch(&subgraph.first[settled[at + CH_EDGES_AHEAD].vertex]);
			__builtin_prefetch(
			    &subgraph.edges[subgraph.first[settled[at + 2 * CH_EDGES_AHEAD / 3].vertex]]);
			ch_prefetch_beyond(search, settled[at + CH_EDGES_AHEAD / 3].vertex);
		}
		const uint32_t vertex = settled[at].vertex, class = settled[at].class;
		for (uint32_t edge = subgraph.first[vertex]; edge < subgraph.first[vertex + 1]; edge++) {
			const uint32_t kind = subgraph.edges[edge].kind;
			const struct ch_search_vertex target = search->vertices[subgraph.edges[edge].target];
			if (!ch_may_matter(search, class, kind, target))
				continue;
			bool outranked = ch_is_outranked(search->ownership->ranks[kind], target.strongest);
			if (!queue || queue->source != class || queue->kind != kind ||
			    queue->is_outranked != outranked)
				queue = ch_queue_find(search, class, kind, outranked);
			if (!target.has_class || !queue || ch_is_tie(search, queue, target))
				CH_PUSH(&leads, (struct lead){class, kind, outranked, target.has_class,
				                              subgraph.edges[edge].target});
		}
	}
	task->leads = leads;
}

void ch_slice_finish(struct ch_search *search)
{
	struct ch_slice *slice = search->slice;
	ch_parallel_for(search->ownership->jobs, slice->count, find_leads, search);
	struct ch_queue *queue = NULL;
	for (struct task *task = slice->tasks; task < slice->tasks + slice->count; task++) {
		CH_FOR_EACH (lead, &task->leads) {
			if (!queue || queue->source != lead->source || queue->kind != lead->kind ||
			    queue->is_outranked != lead->is_outranked)
				queue = ch_queue_for(search, lead->source, lead->kind, lead->is_outranked);
			if (lead->has_class)
				ch_look_for_tie(search, queue, lead->target);
			else
				ch_add_target(search, queue, lead->target);
		}
		task->settled_count = 0;
	}
	slice->count = 0;
}

static void add_settled(struct ch_search *search, struct task *task, uint32_t vertex,
                        uint32_t class)
{
	ch_give_class(search, vertex, class);
	task->settled[task->settled_count++] = (struct settled){vertex, class};
}

void ch_start_in_slice(struct ch_search *search, uint32_t vertex, uint32_t class)
{
	struct ch_slice *slice = slice_of(search);
	if (!slice->count || slice->tasks[slice->count - 1].settled_count == TASK) {
		if (slice->count == TASKS)
			ch_slice_finish(search);
		slice->count++;
	}
	add_settled(search, &slice->tasks[slice->count - 1], vertex, class);
}

// Puts the targets in order, each once, so that they and their edges are read in one sweep. False
// if they are too few for that to pay.
static bool sort_targets(const struct ch_search *search, ch_queue_edges *targets)
{
	const size_t words = search->subgraph->count / 64 + 1;
	if (targets->count < words)
		return false;
	CH_AUTO_FREE uint64_t *bitmap = ch_alloc(words, sizeof(*bitmap));
	for (size_t i = 0; i < targets->count; i++)
		bitmap[targets->items[i] / 64] |= UINT64_C(1) << targets->items[i] % 64;
	uint32_t *next = targets->items;
	for (size_t word = 0; word < words; word++) {
		for (uint64_t bits = bitmap[word]; bits; bits &= bits - 1)
			*next++ = 64 * word + __builtin_ctzll(bits);
	}
	targets->count = next - targets->items;
	return true;
}

// The targets of one slice.
struct claim {
	struct ch_search *search;
	const struct ch_queue *queue;
	const uint32_t *targets;
	size_t count;
};

static void claim_targets(void *context, size_t index)
{
	const struct claim claim = *(const struct claim *)context;
	struct ch_search *search = claim.search;
	struct task *task = &search->slice->tasks[index];
	struct ch_search_vertex *const vertices = search->vertices;
	const uint32_t block_count = search->subgraph->blocks;
	const uint16_t standing = claim.queue->standing;
	size_t settled = 0, left = 0, blocks = 0;
	for (size_t at = index * TASK, end = CH_MIN(at + TASK, claim.count); at < end; at++) {
		__builtin_prefetch(&vertices[claim.targets[CH_MIN(at + 2 * CH_EDGES_AHEAD, end - 1)]]);
		const uint32_t vertex = claim.targets[at];
		const struct ch_search_vertex target = vertices[vertex];
		const uint32_t class =
		    target.has_class ? 0 : ch_known_class_of_target(search, claim.queue, target.class);
		if (class) {
			vertices[vertex] = (struct ch_search_vertex){class, standing, target.strongest, true};
			task->settled[settled++] = (struct settled){vertex, class};
			blocks += vertex < block_count;
		} else if (!target.has_class || ch_is_tie(search, claim.queue, target)) {
			task->left[left++] = vertex;
		}
	}
	task->settled_count = settled;
	task->left_count = left;
	task->blocks = blocks;
}

static void claim_those_left(struct ch_search *search, const struct ch_queue *queue,
                             struct task *task)
{
	search->blocks += task->blocks;
	for (const uint32_t *vertex = task->left; vertex < task->left + task->left_count; vertex++) {
		struct ch_search_vertex *target = &search->vertices[*vertex];
		if (target->has_class) {
			ch_look_for_tie(search, queue, *vertex);
			continue;
		}
		target->standing = queue->standing;
		add_settled(search, task, *vertex, ch_class_of_target(search, queue, target->class));
	}
}

void ch_take_in_slices(struct ch_search *search, struct ch_queue *queue)
{
	// Two threads must not claim one target.
	const unsigned jobs = sort_targets(search, &queue->edges) ? search->ownership->jobs : 1;
	search->distance = queue->distance;
	struct ch_slice *slice = slice_of(search);
	for (size_t first = 0; first < queue->edges.count; first += TASKS * TASK) {
		struct claim claim = {search, queue, queue->edges.items + first,
		                      CH_MIN(queue->edges.count - first, TASKS * TASK)};
		for (size_t at = 0; at < CH_MIN(claim.count, SAMPLES); at++) {
			if (!search->vertices[claim.targets[at]].has_class)
				ch_class_of_target(search, queue, search->vertices[claim.targets[at]].class);
		}
		slice->count = (claim.count + TASK - 1) / TASK;
		ch_parallel_for(jobs, slice->count, claim_targets, &claim);
		for (size_t i = 0; i < slice->count; i++)
			claim_those_left(search, queue, &slice->tasks[i]);
		ch_slice_finish(search);
	}
}
