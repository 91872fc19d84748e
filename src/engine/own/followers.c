// Threads take stretches of the vertices, and use the classes that exist. A stretch stops at the
// first vertex that needs a new one, and one thread then goes on with each for a while. Where a
// stretch stops does not depend on the others, so classes are always made in the same order.
#include "src/engine/own/followers.h"

#include "base/team.h"

enum {
	STRETCH = 1 << 16,
	SAMPLES = 4096,
	FIRST_STEP = 16, // of the one thread
	AHEAD = 32
};

struct stretch {
	size_t next, end;
};

// What a thread has for itself.
struct hand {
	_Alignas(CH_CACHE_LINE)
	    uint64_t *last;        // by arrival: the class of a source, and the class that it gave
	CH_ARRAY(uint64_t) counts; // of blocks, by class
	CH_ARRAY(ch_vertex) path;
};

struct followers {
	struct ch_ownership *ownership;
	const struct ch_subgraph *contested;
	// There may be as many classes as places times types, and far more pairs of them. So an edge
	// first gives a class with no type.
	struct ch_map untyped; // by the source's class and the kind of edge
	struct ch_map typed;   // by that class and the type
	CH_ARRAY(struct stretch) stretches;
	struct hand *hands;
};

// 0 if that class does not exist yet.
static uint32_t known_class(const struct followers *all, uint32_t source, uint32_t arrival)
{
	struct ch_arrival first = all->ownership->graph->arrivals.items[arrival];
	uint32_t untyped = ch_map_get(&all->untyped, ch_key_pair(source, first.kind)).number;
	return ch_map_get(&all->typed, ch_key_pair(untyped, first.type)).number;
}

static uint32_t make_class(struct followers *all, uint32_t source, uint32_t arrival)
{
	struct ch_ownership *ownership = all->ownership;
	struct ch_arrival first = ownership->graph->arrivals.items[arrival];
	union ch_value *untyped = ch_map_at(&all->untyped, ch_key_pair(source, first.kind));
	if (!untyped->number)
		untyped->number = ch_class_after(ownership, source, first.kind, 0);
	union ch_value *typed = ch_map_at(&all->typed, ch_key_pair(untyped->number, first.type));
	if (!typed->number) {
		struct ch_class class = ownership->classes.items[untyped->number];
		class.type = first.type;
		typed->number = ch_class_add(ownership, class);
	}
	return typed->number;
}

// Two threads may give one vertex its class at once, and then give it the same.
static inline struct ch_vertex_entry load(const struct ch_graph *graph, ch_vertex vertex)
{
	struct ch_vertex_entry entry;
	__atomic_load(ch_entry(graph, vertex), &entry, __ATOMIC_RELAXED);
	return entry;
}

static inline void store(const struct ch_graph *graph, ch_vertex vertex,
                         struct ch_vertex_entry entry, uint32_t class)
{
	ch_entry_set_class(&entry, class);
	__atomic_store(ch_entry(graph, vertex), &entry, __ATOMIC_RELAXED);
}

// For one thread alone. A list may be millions long, so the way up is kept by turning its links
// round.
static void follow_alone(struct followers *all, ch_vertex vertex)
{
	const struct ch_graph *graph = all->ownership->graph;
	struct ch_vertex_entry *entry = ch_entry(graph, vertex);
	if (entry->is_unreached)
		return;
	ch_vertex below = CH_NO_VERTEX;
	for (; !ch_entry_has_class(*entry); entry = ch_entry(graph, vertex)) {
		ch_vertex above = entry->holder;
		entry->holder = below;
		below = vertex;
		vertex = above;
	}
	for (uint32_t class = entry->holder; below != CH_NO_VERTEX;) {
		entry = ch_entry(graph, below);
		uint64_t *last = &all->hands->last[entry->arrival];
		if (!(uint32_t)*last || *last >> 32 != class)
			*last = ch_key_pair(class, make_class(all, class, entry->arrival));
		below = entry->holder;
		class = *last;
		ch_entry_set_class(entry, class);
	}
}

static inline uint32_t class_after(const struct followers *all, uint64_t *lasts, uint32_t source,
                                   uint32_t arrival)
{
	uint64_t last = lasts[arrival];
	if (last >> 32 != source || !(uint32_t)last)
		last = lasts[arrival] = ch_key_pair(source, known_class(all, source, arrival));
	return last;
}

// The class of a vertex whose holder may have none yet, or 0.
static uint32_t follow_path(const struct followers *all, struct hand *hand, ch_vertex vertex)
{
	const struct ch_graph *graph = all->ownership->graph;
	struct ch_vertex_entry entry;
	for (hand->path.count = 0; !ch_entry_has_class(entry = load(graph, vertex));
	     vertex = entry.holder)
		CH_PUSH(&hand->path, vertex);
	uint32_t class = entry.holder;
	while (hand->path.count) {
		vertex = hand->path.items[--hand->path.count];
		entry = load(graph, vertex);
		class = class_after(all, hand->last, class, entry.arrival);
		if (!class)
			return 0;
		store(graph, vertex, entry, class);
	}
	return class;
}

static void follow_stretch(void *context, size_t index, unsigned member)
{
	const struct followers *all = context;
	struct hand *hand = &all->hands[member];
	while (hand->counts.count < all->ownership->classes.count)
		CH_PUSH(&hand->counts, 0);
	// The stores below cannot be taken to change these copies.
	const struct ch_blocks blocks = *all->ownership->graph->blocks;
	const struct ch_graph graph = {.blocks = &blocks,
	                               .entries = all->ownership->graph->entries,
	                               .others = all->ownership->graph->others};
	const struct ch_subgraph contested = *all->contested;
	uint64_t *const lasts = hand->last, *const counts = hand->counts.items;
	struct stretch *stretch = &all->stretches.items[index];
	size_t vertex = stretch->next;
	const size_t last_ahead = CH_MAX(blocks.count, AHEAD) - AHEAD;
	for (const size_t end = stretch->end; vertex < end; vertex++) {
		if (vertex < last_ahead)
			__builtin_prefetch(graph.entries +
			                   CH_MIN(load(&graph, vertex + AHEAD).holder, blocks.count));
		struct ch_vertex_entry entry = load(&graph, vertex);
		if (entry.is_unreached || ch_subgraph_has(&contested, vertex))
			continue;
		uint32_t class = entry.holder;
		if (!ch_entry_has_class(entry)) {
			struct ch_vertex_entry above = load(&graph, entry.holder);
			class = ch_entry_has_class(above) ? class_after(all, lasts, above.holder, entry.arrival)
			                                  : follow_path(all, hand, vertex);
			if (!class)
				break;
			store(&graph, vertex, entry, class);
		}
		counts[class] += vertex < blocks.count;
	}
	stretch->next = vertex;
}

static void follow_stretches(struct followers *all, unsigned jobs)
{
	CH_AUTO(ch_team) *team = ch_team_create(jobs);
	for (size_t step = FIRST_STEP; all->stretches.count; step *= 4) {
		ch_team_run(team, all->stretches.count, follow_stretch, all);
		size_t kept = 0;
		CH_FOR_EACH (stretch, &all->stretches) {
			for (size_t at = stretch->next; at < stretch->end && at - stretch->next < step; at++)
				follow_alone(all, at);
			if (stretch->next < stretch->end)
				all->stretches.items[kept++] = *stretch;
		}
		all->stretches.count = kept;
	}
}

void ch_class_followers(struct ch_ownership *ownership, const struct ch_subgraph *contested)
{
	const size_t count = ch_vertex_count(ownership->graph);
	struct followers all = {.ownership = ownership, .contested = contested};
	for (size_t at = 0; at < count; at += STRETCH)
		CH_PUSH(&all.stretches, (struct stretch){at, CH_MIN(at + STRETCH, count)});
	const unsigned jobs = CH_MAX(CH_MIN(ownership->jobs, all.stretches.count), 1);
	all.hands = ch_alloc_aligned(jobs, sizeof(*all.hands));
	for (unsigned i = 0; i < jobs; i++)
		all.hands[i].last = ch_alloc(ownership->graph->arrivals.count, sizeof(uint64_t));
	// These make the common classes, and leave no long chain for the threads to climb.
	for (size_t at = 0; at<count; at += count> STRETCH ? count / SAMPLES | 1 : 1)
		follow_alone(&all, at);
	follow_stretches(&all, jobs);
	for (struct hand *hand = all.hands; hand < all.hands + jobs; hand++) {
		for (size_t class = 0; class < hand->counts.count; class ++)
			ownership->classes.items[class].count += hand->counts.items[class];
		free(hand->last);
		CH_ARRAY_RELEASE(&hand->counts);
		CH_ARRAY_RELEASE(&hand->path);
	}
	free(all.hands);
	CH_ARRAY_RELEASE(&all.stretches);
	ch_map_release(&all.untyped);
	ch_map_release(&all.typed);
}
