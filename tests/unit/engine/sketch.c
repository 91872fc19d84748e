#include "tests/unit/engine/sketch.h"

#include "src/engine/leaks/groups.h"

#include <string.h>

void sketch_release(struct sketch *sketch)
{
	CH_ARRAY_RELEASE(&sketch->vertices);
	CH_ARRAY_RELEASE(&sketch->edges);
	CH_ARRAY_RELEASE(&sketch->chains);
	free(sketch->results);
	ch_names_release(&sketch->names);
	ch_map_release(&sketch->paths);
	ch_arena_release(&sketch->arena);
	*sketch = (struct sketch){0};
}

uint64_t sketch_roll(uint64_t *seed, uint64_t limit)
{
	*seed = *seed * 6364136223846793005 + 1442695040888963407;
	return (*seed >> 33) % limit;
}

uint32_t sketch_root(struct sketch *sketch, const char *name, enum ch_band band)
{
	CH_PUSH(&sketch->vertices,
	        (struct sketch_vertex){ch_names_add(&sketch->names, name), true, band, 0});
	return sketch->vertices.count - 1;
}

uint32_t sketch_block(struct sketch *sketch, const char *type, uint64_t size)
{
	CH_PUSH(&sketch->vertices,
	        (struct sketch_vertex){.name = ch_names_add(&sketch->names, type), .size = size});
	return sketch->vertices.count - 1;
}

uint32_t sketch_chain(struct sketch *sketch, const char *type)
{
	CH_PUSH(&sketch->chains, (struct ch_chain){.type = ch_names_add(&sketch->names, type)});
	return sketch->chains.count;
}

static ch_name name_of_part(struct sketch *sketch, const char *text, const char *ends)
{
	CH_AUTO_FREE char *part = ch_format("%.*s", (int)strcspn(text, ends), text);
	return ch_names_add(&sketch->names, part);
}

static const struct ch_path_step *parse_path(struct sketch *sketch, const char *text)
{
	struct ch_names *names = &sketch->names;
	struct ch_path_step *step = NULL;
	const char *dot = strchr(text, '.'), *colon = strchr(text, ':');
	if (dot) {
		step = CH_ARENA_NEW(&sketch->arena, struct ch_path_step);
		step->holder = name_of_part(sketch, text, ":.");
		step->name = name_of_part(sketch, dot + 1, "[");
		CH_AUTO_FREE char *full_name = ch_format("%s.%s", ch_names_text(names, step->holder),
		                                         ch_names_text(names, step->name));
		step->full_name = ch_names_add(names, full_name);
		ch_name bases[] = {colon ? name_of_part(sketch, colon + 1, ".") : 0, 0};
		step->bases = ch_arena_copy(&sketch->arena, bases, 2, sizeof(*bases));
	}
	if (!strchr(text, '['))
		return step;
	struct ch_path_step elements = {
	    .before = step, .kind = CH_STEP_ELEMENTS, .name = ch_names_add(names, "[]")};
	return ch_arena_copy(&sketch->arena, &elements, 1, sizeof(elements));
}

struct ch_edge_kind *sketch_edge(struct sketch *sketch, uint32_t source, const char *path,
                                 enum ch_rank rank, uint32_t target)
{
	union ch_value *steps = ch_map_at(&sketch->paths, 1 + ch_names_add(&sketch->names, path));
	if (!steps->constant)
		steps->constant = parse_path(sketch, path);
	CH_PUSH(&sketch->edges, (struct sketch_edge){.source = source, .target = target});
	struct ch_edge_kind *kind = &sketch->edges.items[sketch->edges.count - 1].kind;
	memset(kind, 0, sizeof(*kind)); // it is compared with its padding
	kind->path = steps->constant;
	kind->rank = rank;
	kind->confidence = rank > CH_RANK_WORD         ? CH_CONFIDENCE_GUESS
	                   : rank >= CH_RANK_REFERENCE ? CH_CONFIDENCE_INFERRED
	                                               : CH_CONFIDENCE_DECLARED;
	const struct ch_path_step *named =
	    kind->path && kind->path->kind == CH_STEP_ELEMENTS ? kind->path->before : kind->path;
	kind->member = named ? named->full_name : sketch->vertices.items[source].name;
	kind->levels = strchr(path, '[') != NULL;
	kind->is_opaque = rank == CH_RANK_OPAQUE;
	kind->is_plain = rank == CH_RANK_POINTER || rank == CH_RANK_COLLECTION;
	kind->to_single = rank <= CH_RANK_POINTER;
	kind->target = kind->to_single ? sketch->vertices.items[target].name : 0;
	return kind;
}

struct layout {
	struct sketch *sketch;
	struct ch_graph graph;
	struct ch_blocks blocks;
	ch_root_names root_names;
	ch_vertex *places; // by the sketch's vertex
	uint32_t *types;   // likewise
};

static uint32_t *shuffled(uint64_t *seed, size_t count)
{
	uint32_t *order = ch_alloc(count, sizeof(*order));
	for (size_t i = 0; i < count; i++) {
		size_t other = sketch_roll(seed, i + 1);
		order[i] = order[other];
		order[other] = i;
	}
	return order;
}

static uint32_t type_for(struct layout *layout, const struct sketch_vertex *vertex)
{
	struct ch_graph *graph = &layout->graph;
	CH_AUTO_FREE char *sized = ch_format("%d-byte block", (int)vertex->size);
	ch_name name = vertex->name, class = name ? 0 : ch_names_add(&layout->sketch->names, sized);
	for (uint32_t i = 0; i < graph->types.count; i++) {
		if (graph->types.items[i].name == name && graph->types.items[i].class == class)
			return i;
	}
	const char *text = ch_names_text(&layout->sketch->names, name);
	bool is_library = ch_starts_with(text, "std::");
	CH_PUSH(&graph->types,
	        (struct ch_block_type){.name = name,
	                               .class = class,
	                               .is_object = name && !is_library && !ch_ends_with(text, "[]"),
	                               .is_library = is_library});
	return graph->types.count - 1;
}

static uint32_t kind_for(struct ch_graph *graph, const struct ch_edge_kind *kind)
{
	for (uint32_t i = 1; i < graph->kinds.count; i++) {
		// NOLINTNEXTLINE(*-suspicious-memory-comparison): sketch_edge clears the padding
		if (memcmp(&graph->kinds.items[i], kind, sizeof(*kind)) == 0)
			return i;
	}
	CH_PUSH(&graph->kinds, (struct ch_edge_kind){0});
	memcpy(&graph->kinds.items[graph->kinds.count - 1], kind, sizeof(*kind));
	CH_PUSH(&graph->counts, (struct ch_edge_count){0});
	return graph->kinds.count - 1;
}

static uint32_t arrival_for(struct ch_graph *graph, uint32_t kind, uint32_t type)
{
	for (uint32_t i = 1; i < graph->arrivals.count; i++) {
		if (graph->arrivals.items[i].kind == kind && graph->arrivals.items[i].type == type)
			return i;
	}
	CH_PUSH(&graph->arrivals, (struct ch_arrival){kind, type});
	return graph->arrivals.count - 1;
}

static void place_root(struct layout *layout, uint32_t number)
{
	const struct sketch_vertex *root = &layout->sketch->vertices.items[number];
	struct ch_graph *graph = &layout->graph;
	layout->places[number] = ch_vertex_count(graph);
	CH_PUSH(&graph->others, (struct ch_vertex_entry){.holder = CH_NO_VERTEX});
	CH_PUSH(&graph->other_references, 0);
	CH_PUSH(&graph->roots,
	        (struct ch_root_vertex){layout->root_names.count, root->band <= CH_BAND_LOCAL});
	CH_PUSH(&layout->root_names,
	        (struct ch_root_name){.owner = {.kind = CH_OWNER_GLOBAL, .label = root->name},
	                              .origin = {.band = root->band, .order = number}});
}

static void place_vertices(struct layout *layout, uint64_t *seed)
{
	const struct sketch *sketch = layout->sketch;
	struct ch_graph *graph = &layout->graph;
	size_t count = sketch->vertices.count;
	CH_AUTO_FREE uint32_t *order = shuffled(seed, count);
	graph->entries = ch_alloc(count, sizeof(*graph->entries));
	graph->first_references = ch_alloc(count, sizeof(*graph->first_references));
	for (size_t i = 0; i < count; i++) {
		const struct sketch_vertex *vertex = &sketch->vertices.items[order[i]];
		if (vertex->is_root)
			continue;
		ch_block block = layout->places[order[i]] = layout->blocks.count;
		ch_blocks_add(&layout->blocks, (i + 1) << 20, vertex->size);
		layout->types[order[i]] = type_for(layout, vertex);
		graph->entries[block] =
		    (struct ch_vertex_entry){.arrival = arrival_for(graph, 0, layout->types[order[i]]),
		                             .is_unreached = true,
		                             .holder = CH_NO_VERTEX};
	}
	for (size_t i = 0; i < count; i++) {
		if (sketch->vertices.items[order[i]].is_root)
			place_root(layout, order[i]);
	}
}

// As the type stage does, it leaves out an edge from an unreached block to a reached one.
static void place_edge(struct layout *layout, uint32_t number)
{
	const struct sketch_edge *edge = &layout->sketch->edges.items[number];
	struct ch_graph *graph = &layout->graph;
	ch_vertex source = layout->places[edge->source], target = layout->places[edge->target];
	struct ch_vertex_entry *entry = ch_entry(graph, target);
	bool is_reached = !ch_entry(graph, source)->is_unreached;
	if (source == target || (!is_reached && !entry->is_unreached))
		return;
	uint32_t kind = kind_for(graph, &edge->kind);
	graph->counts.items[kind].all += is_reached;
	if (entry->holder != CH_NO_VERTEX) {
		CH_PUSH(&graph->edges, (struct ch_edge){source, target, kind});
		CH_PUSH(&graph->edge_references, number);
		return;
	}
	entry->holder = source;
	entry->arrival = arrival_for(graph, kind, layout->types[edge->target]);
	entry->is_unreached = !is_reached;
	graph->first_references[target] = number;
	graph->reached += is_reached;
}

static void place_edges(struct layout *layout, uint64_t *seed)
{
	size_t count = layout->sketch->edges.count, placed = 0;
	CH_AUTO_FREE uint32_t *order = shuffled(seed, count);
	for (size_t i = 0; i < count; i++) {
		uint32_t number = order[i];
		ch_vertex source = layout->places[layout->sketch->edges.items[number].source];
		if (ch_entry(&layout->graph, source)->is_unreached)
			continue;
		place_edge(layout, number);
		order[i] = order[placed];
		i = placed++; // those that were passed over may be reached now
	}
	for (; placed < count; placed++)
		place_edge(layout, order[placed]);
}

static void keep_results(const struct layout *layout, const struct ch_ownership *ownership)
{
	struct sketch *sketch = layout->sketch;
	free(sketch->results);
	sketch->results = ch_alloc(sketch->vertices.count, sizeof(*sketch->results));
	for (size_t i = 0; i < sketch->vertices.count; i++) {
		const struct ch_class *class = ch_class_of(ownership, layout->places[i]);
		CH_AUTO_TEXT path = {0};
		ch_node_path(&ownership->tree, class->position.node, &path);
		sketch->results[i] =
		    (struct sketch_result){ch_names_add(&sketch->names, ch_text_string(&path)),
		                           class->state, class->confidence, class->position.node->ties};
	}
}

void sketch_solve(struct sketch *sketch, uint64_t seed, bool has_references)
{
	CH_AUTO_FREE ch_vertex *places = ch_alloc(sketch->vertices.count, sizeof(*places));
	CH_AUTO_FREE uint32_t *types = ch_alloc(sketch->vertices.count, sizeof(*types));
	struct layout layout = {.sketch = sketch, .places = places, .types = types};
	struct ch_graph *graph = &layout.graph;
	*graph = (struct ch_graph){.blocks = &layout.blocks,
	                           .root_names = &layout.root_names,
	                           .has_references = has_references};
	CH_PUSH(&graph->kinds, (struct ch_edge_kind){.rank = CH_RANK_NONE});
	CH_PUSH(&graph->counts, (struct ch_edge_count){0});
	CH_PUSH(&graph->arrivals, (struct ch_arrival){0});
	CH_PUSH(&graph->types, (struct ch_block_type){0});
	CH_FOR_EACH (chain, &sketch->chains)
		CH_PUSH(&graph->chains, *chain);
	place_vertices(&layout, &seed);
	CH_FOR_EACH (edge, &sketch->edges)
		CH_PUSH(&graph->references, (struct ch_reference){.source = places[edge->source]});
	place_edges(&layout, &seed);

	struct ch_ownership *ownership = ch_own(graph, &sketch->names, 2);
	struct ch_grouper *grouper = ch_grouper_create(ownership);
	if (grouper)
		ch_group_leaks(grouper, true);
	keep_results(&layout, ownership);
	ch_ownership_destroy(ownership);
	ch_graph_release(graph);
	ch_blocks_release(&layout.blocks);
	CH_ARRAY_RELEASE(&layout.root_names);
}
