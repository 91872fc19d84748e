// An edge of the first scan is known by its kind, which goes by a bare offset or has no path. The
// second scan may give edges with no path too. So such an edge is dropped only if it has a twin: an
// edge of the second scan between the same two blocks.
#include "src/engine/type/retraction.h"

#include "base/parallel.h"
#include "src/engine/type/mappings.h"
#include "src/engine/type/readings.h"
#include "src/engine/type/tables.h"

enum scan {
	NEITHER, // its source was scanned once
	FIRST,
	EITHER,
	SECOND
};

struct retraction {
	struct ch_scanner *scanner;
	struct ch_graph *graph;
	uint64_t *marks;     // a bit for each block that was typed late, and each object in one
	uint64_t *touching;  // a bit for each edge of those, while they are sorted
	struct ch_map twins; // by source and target: 1 + the index of a listed edge, or FIRST_EDGE
	ch_edges_list first_edges, listed_edges; // that may be of a first scan
};

#define FIRST_EDGE UINT64_MAX

static bool is_marked(const struct retraction *all, ch_vertex vertex)
{
	return vertex != CH_NO_VERTEX && all->marks[vertex / 64] >> vertex % 64 & 1;
}

static bool is_late(const struct retraction *all, ch_vertex vertex)
{
	return vertex < all->graph->blocks->count && is_marked(all, vertex);
}

static void mark(struct retraction *all)
{
	CH_FOR_EACH (block, &all->scanner->typed_late)
		all->marks[*block / 64] |= UINT64_C(1) << *block % 64;
	CH_FOR_EACH (object, &all->scanner->objects_in_blocks) {
		if (is_marked(all, object->block))
			all->marks[object->vertex / 64] |= UINT64_C(1) << object->vertex % 64;
	}
}

static enum scan scan_of(const struct retraction *all, struct ch_edge edge)
{
	if (!is_late(all, edge.source))
		return NEITHER;
	const struct ch_edge_kind *kind = &all->graph->kinds.items[edge.kind];
	if (kind->to_like || (kind->path && kind->path->kind == CH_STEP_BARE_OFFSET))
		return FIRST;
	if (kind->path || kind->target)
		return SECOND;
	// What is told by its shape has nothing but words, and only a table had those before.
	struct ch_hit hit = ch_index_block(all->scanner->index, edge.source);
	return ch_reading_at(all->scanner, edge.source)->identity.evidence == CH_EVIDENCE_SHAPE &&
	               !ch_reads_as_table(all->scanner, &hit)
	           ? SECOND
	           : EITHER;
}

static struct ch_edge first_edge(const struct ch_graph *graph, ch_vertex vertex)
{
	return (struct ch_edge){ch_entry(graph, vertex)->holder, vertex,
	                        ch_arrival_of(graph, vertex).kind};
}

// A typed pointer into the block may turn out to be a member's, now that the block has a type.
// Before, it counted as a word, or made an object of its own. That does no harm only if the pointer
// is probably stale, and the object holds nothing.
static bool needs_new_kind(const struct retraction *all, struct ch_edge edge)
{
	const struct ch_edge_kind *kind = &all->graph->kinds.items[edge.kind];
	if (is_marked(all, edge.source) && !is_late(all, edge.source))
		return true;
	return is_marked(all, edge.target) &&
	       (is_late(all, edge.target) ? kind->is_stranger : kind->rank < CH_RANK_WORD);
}

// `place` is as a twin's is kept.
static bool sort_edge(struct retraction *all, struct ch_edge edge, uint64_t place)
{
	const enum scan scan = scan_of(all, edge);
	if (scan == SECOND)
		ch_map_at(&all->twins, ch_key_pair(edge.source, edge.target))->number = place;
	else if (scan != NEITHER)
		CH_PUSH(place == FIRST_EDGE ? &all->first_edges : &all->listed_edges, edge);
	return !needs_new_kind(all, edge);
}

// First edges go by their vertices, and the listed ones are numbered after them. A stretch has
// whole words of the bitmap.
static void find_touching(void *context, size_t first, size_t end)
{
	const struct retraction all = *(const struct retraction *)context;
	const struct ch_graph graph = *all.graph;
	const size_t vertices = ch_vertex_count(&graph);
	for (size_t at = first; at < end; at++) {
		const bool touches =
		    at < vertices
		        ? ch_entry(&graph, at)->arrival &&
		              (is_marked(&all, at) || is_marked(&all, ch_entry(&graph, at)->holder))
		        : is_marked(&all, graph.edges.items[at - vertices].source) ||
		              is_marked(&all, graph.edges.items[at - vertices].target);
		if (touches)
			all.touching[at / 64] |= UINT64_C(1) << at % 64;
	}
}

static bool sort_edges(struct retraction *all)
{
	const struct ch_graph *graph = all->graph;
	const size_t vertices = ch_vertex_count(graph), count = vertices + graph->edges.count;
	CH_AUTO_FREE uint64_t *touching = all->touching = ch_alloc(count / 64 + 1, sizeof(*touching));
	ch_parallel_stretches(all->scanner->options->jobs, count, find_touching, all);
	for (size_t word = 0; word <= count / 64; word++) {
		for (uint64_t bits = touching[word]; bits; bits &= bits - 1) {
			const size_t at = 64 * word + __builtin_ctzll(bits);
			if (at < vertices
			        ? !sort_edge(all, first_edge(graph, at), FIRST_EDGE)
			        : !sort_edge(all, graph->edges.items[at - vertices], 1 + at - vertices))
				return false;
		}
	}
	return true;
}

static uint64_t twin_of(const struct retraction *all, struct ch_edge edge)
{
	return ch_map_get(&all->twins, ch_key_pair(edge.source, edge.target)).number;
}

// An edge that is stronger than a word's has also told its target by a shape.
static bool may_drop(const struct retraction *all, struct ch_edge edge)
{
	const struct ch_graph *graph = all->graph;
	const uint64_t twin = twin_of(all, edge);
	const bool is_word = graph->kinds.items[edge.kind].rank >= CH_RANK_WORD;
	if (!twin)
		return is_word && scan_of(all, edge) == FIRST;
	const struct ch_edge other =
	    twin == FIRST_EDGE ? first_edge(graph, edge.target) : graph->edges.items[twin - 1];
	return is_word || graph->kinds.items[other.kind].rank < CH_RANK_WORD;
}

static bool may_drop_all(const struct retraction *all)
{
	CH_FOR_EACH (edge, &all->first_edges) {
		if (!twin_of(all, *edge) || edge->target >= all->graph->blocks->count ||
		    !may_drop(all, *edge))
			return false;
	}
	CH_FOR_EACH (edge, &all->listed_edges) {
		if (!may_drop(all, *edge))
			return false;
	}
	return true;
}

static bool stays(const struct ch_edge *edge, const void *all)
{
	return !is_marked(all, edge->source) || scan_of(all, *edge) == SECOND;
}

// A first edge changes places with its twin, and is then dropped with the listed ones.
static void drop_edges(struct retraction *all)
{
	struct ch_graph *graph = all->graph;
	CH_FOR_EACH (edge, &all->first_edges) {
		const uint64_t twin = twin_of(all, *edge) - 1;
		graph->entries[edge->target].arrival = ch_arrival_for(
		    all->scanner, graph->edges.items[twin].kind, ch_arrival_of(graph, edge->target).type);
		graph->edges.items[twin] = *edge;
		if (graph->has_references)
			graph->first_references[edge->target] = graph->edge_references.items[twin];
	}
	ch_graph_keep_edges(graph, stays, all);
}

// Not every reference is an edge, so their twins are found by where they lie.
static void drop_references(const struct retraction *all, enum scan which, struct ch_map *places)
{
	CH_FOR_EACH (reference, &all->graph->references) {
		const struct ch_edge edge = {reference->holder, reference->target, reference->kind};
		if (reference->target == CH_NO_BLOCK || scan_of(all, edge) != which)
			continue;
		const bool is_new = ch_map_add(places, ch_key_pair(reference->source, reference->offset));
		if (which == FIRST || (which == EITHER && !is_new))
			reference->target = CH_NO_BLOCK;
	}
}

static bool has_other_effects(const struct retraction *all)
{
	const struct ch_scanner *scanner = all->scanner;
	CH_FOR_EACH (word, &all->graph->stale_words) {
		if (is_late(all, word->edge.source) && !all->graph->entries[word->edge.target].arrival)
			return true;
	}
	CH_FOR_EACH (noted, &scanner->mapping_pointers.list) {
		if (is_late(all, noted->pointer.source) && ch_may_hold_mapping(scanner, noted))
			return true;
	}
	return false;
}

bool ch_retract_untyped_scans(struct ch_scanner *scanner)
{
	if (!scanner->typed_late.count)
		return true;
	CH_AUTO_FREE uint64_t *marks =
	    ch_alloc(ch_vertex_count(scanner->graph) / 64 + 1, sizeof(*marks));
	struct retraction all = {.scanner = scanner, .graph = scanner->graph, .marks = marks};
	mark(&all);
	const bool is_possible = !has_other_effects(&all) && sort_edges(&all) && may_drop_all(&all);
	if (is_possible) {
		drop_edges(&all);
		CH_AUTO_MAP places = {0};
		for (enum scan which = SECOND; which != NEITHER; which--)
			drop_references(&all, which, &places);
	}
	ch_map_release(&all.twins);
	CH_ARRAY_RELEASE(&all.first_edges);
	CH_ARRAY_RELEASE(&all.listed_edges);
	return is_possible;
}
