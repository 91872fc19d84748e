// Tarjan's algorithm, with a stack of its own in place of recursion. Threads first run it on
// stretches of the vertices. Any cycle that they miss has an edge between two stretches, so one
// thread then runs it again from the targets of those.
#include "src/engine/leaks/components.h"

#include "base/array.h"
#include "base/parallel.h"

#define UNASSIGNED UINT32_MAX

enum {
	STRETCH = 1 << 16
};

typedef CH_ARRAY(uint32_t) vertex_list;

struct components {
	uint32_t count;
	const uint32_t *first, *target;
	uint32_t *component;
	uint32_t *number;   // in the order in which one walk sees the vertices
	vertex_list *exits; // by stretch: the targets outside it
};

struct frame {
	uint32_t vertex, edge, low;
};

struct walk {
	uint32_t low, span; // of the vertices that it keeps to
	uint32_t unseen;    // no number up to this one is its own
	uint32_t seen;
	CH_ARRAY(struct frame) path;
	vertex_list open, exits;
};

static void walk_from(const struct components *all, struct walk *walk, uint32_t next)
{
	uint32_t *const number = all->number, *const component = all->component;
	if (number[next] > walk->unseen)
		return;
	while (next != UNASSIGNED || walk->path.count) {
		if (next != UNASSIGNED) {
			number[next] = ++walk->seen;
			component[next] = UNASSIGNED;
			CH_PUSH(&walk->path, (struct frame){next, all->first[next], walk->seen});
			CH_PUSH(&walk->open, next);
			next = UNASSIGNED;
		}
		struct frame *top = &walk->path.items[walk->path.count - 1];
		if (top->edge < all->first[top->vertex + 1]) {
			uint32_t vertex = all->target[top->edge++];
			if (vertex - walk->low >= walk->span)
				CH_PUSH(&walk->exits, vertex);
			else if (number[vertex] <= walk->unseen)
				next = vertex;
			else if (component[vertex] == UNASSIGNED)
				top->low = CH_MIN(top->low, number[vertex]);
			continue;
		}
		if (--walk->path.count)
			top[-1].low = CH_MIN(top[-1].low, top->low);
		while (top->low == number[top->vertex] && component[top->vertex] == UNASSIGNED)
			component[walk->open.items[--walk->open.count]] = top->vertex;
	}
}

static void walk_stretch(void *context, size_t index)
{
	const struct components *all = context;
	struct walk walk = {.low = index * STRETCH};
	walk.span = CH_MIN(all->count - walk.low, STRETCH);
	for (uint32_t start = walk.low; start < walk.low + walk.span; start++)
		walk_from(all, &walk, start);
	all->exits[index] = walk.exits;
	CH_ARRAY_RELEASE(&walk.path);
	CH_ARRAY_RELEASE(&walk.open);
}

uint32_t *ch_components(uint32_t count, const uint32_t *first, const uint32_t *target,
                        unsigned jobs)
{
	if (count >= UNASSIGNED - STRETCH)
		ch_out_of_memory();
	const size_t stretches = (count + STRETCH - 1) / STRETCH;
	struct components all = {count,
	                         first,
	                         target,
	                         ch_alloc_column(count, sizeof(*all.component)),
	                         ch_alloc_column(count, sizeof(*all.number)),
	                         ch_alloc(stretches, sizeof(*all.exits))};
	ch_parallel_for(jobs, stretches, walk_stretch, &all);
	struct walk walk = {.span = count, .unseen = STRETCH, .seen = STRETCH};
	for (vertex_list *exits = all.exits; exits < all.exits + stretches; exits++) {
		CH_FOR_EACH (start, exits)
			walk_from(&all, &walk, *start);
		CH_ARRAY_RELEASE(exits);
	}
	CH_ARRAY_RELEASE(&walk.path);
	CH_ARRAY_RELEASE(&walk.open);
	free(all.exits);
	free(all.number);
	return all.component;
}
