// An edge of the first scan is known by its kind, which goes by a bare offset or has no path. The
// second scan may give edges with no path too. So such an edge is dropped only if it has a twin: an
// edge of the second scan between the same two blocks.
#include "src/engine/type/retraction.h"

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
	uint64_t *is_late;   // a bit for each block
	struct ch_map twins; // by source and target: 1 + the index of a listed edge, or FIRST_EDGE
};

#define FIRST_EDGE UINT64_MAX

static bool is_late(const struct retraction *all, ch_vertex vertex)
{
	return vertex < all->graph->blocks->count && all->is_late[vertex / 64] >> vertex % 64 & 1;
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
	const struct ch_vertex_entry *entry = ch_entry(graph, vertex);
	return (struct ch_edge){entry->arrival ? entry->holder : CH_NO_VERTEX, vertex,
	                        ch_arrival_of(graph, vertex).kind};
}

static bool is_object_in_late_block(const struct retraction *all, ch_vertex vertex)
{
	return vertex != CH_NO_VERTEX && vertex >= all->graph->blocks->count &&
	       is_late(all, ch_map_get(&all->scanner->object_hosts, vertex).number - 1);
}

// A typed pointer into the block may turn out to be a member's, now that the block has a type.
// Before, it counted as a word, or made an object of its own. That does no harm only if the pointer
// is probably stale, and the object holds nothing.
static bool needs_new_kind(const struct retraction *all, struct ch_edge edge)
{
	const struct ch_edge_kind *kind = &all->graph->kinds.items[edge.kind];
	return (is_late(all, edge.target) && kind->is_stranger) ||
	       is_object_in_late_block(all, edge.source) ||
	       (is_object_in_late_block(all, edge.target) && kind->rank < CH_RANK_WORD);
}

static bool find_twins(struct retraction *all)
{
	const struct ch_graph *graph = all->graph;
	const size_t vertices = ch_vertex_count(graph);
	for (size_t i = 0; i < vertices + graph->edges.count; i++) {
		struct ch_edge edge =
		    i < vertices ? first_edge(graph, i) : graph->edges.items[i - vertices];
		if (needs_new_kind(all, edge))
			return false;
		if (scan_of(all, edge) == SECOND)
			ch_map_at(&all->twins, ch_key_pair(edge.source, edge.target))->number =
			    i < vertices ? FIRST_EDGE : 1 + i - vertices;
	}
	return true;
}

static uint64_t twin_of(const struct retraction *all, struct ch_edge edge)
{
	return ch_map_get(&all->twins, ch_key_pair(edge.source, edge.target)).number;
}

// An edge that is stronger than a word's has also told its target by a shape.
static bool may_drop(const struct retraction *all, struct ch_edge edge, enum scan scan)
{
	const struct ch_graph *graph = all->graph;
	const uint64_t twin = twin_of(all, edge);
	if (graph->kinds.items[edge.kind].rank >= CH_RANK_WORD)
		return twin || scan == FIRST;
	return twin && graph->kinds
	                       .items[twin == FIRST_EDGE ? first_edge(graph, edge.target).kind
	                                                 : graph->edges.items[twin - 1].kind]
	                       .rank < CH_RANK_WORD;
}

// The twin changes places with the first edge, which is then dropped with the other listed ones.
static bool replace_first_edges(struct retraction *all)
{
	struct ch_graph *graph = all->graph;
	for (ch_vertex vertex = 0; vertex < ch_vertex_count(graph); vertex++) {
		const struct ch_edge edge = first_edge(graph, vertex);
		const enum scan scan = scan_of(all, edge);
		if (scan == NEITHER || scan == SECOND)
			continue;
		const uint64_t twin = twin_of(all, edge);
		if (!twin || vertex >= graph->blocks->count)
			return false;
		graph->entries[vertex].arrival = ch_arrival_for(
		    all->scanner, graph->edges.items[twin - 1].kind, ch_arrival_of(graph, vertex).type);
		graph->edges.items[twin - 1] = edge;
		if (graph->has_references)
			graph->first_references[vertex] = graph->edge_references.items[twin - 1];
		ch_map_at(&all->twins, ch_key_pair(edge.source, vertex))->number = FIRST_EDGE;
	}
	return true;
}

static bool stays(const struct ch_edge *edge, const void *all)
{
	const enum scan scan = scan_of(all, *edge);
	return scan == NEITHER || scan == SECOND;
}

static bool drop_listed_edges(struct retraction *all)
{
	CH_FOR_EACH (edge, &all->graph->edges) {
		if (!stays(edge, all) && !may_drop(all, *edge, scan_of(all, *edge)))
			return false;
	}
	ch_graph_keep_edges(all->graph, stays, all);
	return true;
}

// Those that are no edges have no twin among the edges, so they are matched by their places.
static void drop_references(const struct retraction *all)
{
	CH_AUTO_MAP places = {0};
	for (size_t i = all->graph->references.count; i--;) {
		struct ch_reference *reference = &all->graph->references.items[i];
		if (reference->target == CH_NO_BLOCK || !is_late(all, reference->source))
			continue;
		const bool is_repeat =
		    !ch_map_add(&places, ch_key_pair(reference->source, reference->offset));
		const enum scan scan =
		    scan_of(all, (struct ch_edge){reference->holder, reference->target, reference->kind});
		if (scan == FIRST || (scan == EITHER && is_repeat))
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
	CH_AUTO_FREE uint64_t *bits = ch_alloc(scanner->graph->blocks->count / 64 + 1, sizeof(*bits));
	CH_FOR_EACH (block, &scanner->typed_late)
		bits[*block / 64] |= UINT64_C(1) << *block % 64;
	struct retraction all = {.scanner = scanner, .graph = scanner->graph, .is_late = bits};
	const bool is_done = !has_other_effects(&all) && find_twins(&all) &&
	                     replace_first_edges(&all) && drop_listed_edges(&all);
	if (is_done)
		drop_references(&all);
	ch_map_release(&all.twins);
	return is_done;
}
