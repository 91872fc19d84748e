// The result of the type stage: what every block is, and the references between blocks. It is
// plain data, with names in place of DWARF, so the later stages can be given a made-up one.
//
// Most blocks have one reference, which is kept in the block's own entry. Only further ones are
// listed.
#pragma once

#include "base/model/snapshot.h"
#include "src/engine/model/pieces.h"
#include "src/engine/model/rank.h"

// A block, a root, or an object that is no block of its own; they are numbered in that order.
typedef uint32_t ch_vertex;

#define CH_NO_VERTEX UINT32_MAX

// Roots by how long they live, and then by how far their words are trusted.
enum ch_band {
	CH_BAND_GLOBAL,
	CH_BAND_MAIN, // a variable of main()
	CH_BAND_LOCAL,
	CH_BAND_MAPPING,
	CH_BAND_STACK_WORDS,
	CH_BAND_PARENT_THREADS,
};

struct ch_origin {
	enum ch_band band;
	uint32_t order; // breaks ties between roots; it does not depend on addresses
	uint32_t thread;
	ch_name module;
};

// What one or more roots are called. `owner.parent` is 1 + the index of another, or 0.
struct ch_root_name {
	struct ch_owner owner;
	struct ch_origin origin;
};

typedef CH_ARRAY(struct ch_root_name) ch_root_names;

enum ch_step_kind {
	CH_STEP_MEMBER,
	CH_STEP_ELEMENTS,    // "[]", "[key]" or ".first"
	CH_STEP_OFFSET,      // in a class with no DWARF: "Client+0x18"
	CH_STEP_BARE_OFFSET, // in a block with no type: "+0x18"
};

// One step of the way from the start of a vertex to a pointer in it.
struct ch_path_step {
	const struct ch_path_step *before;
	enum ch_step_kind kind;
	ch_name name;
	ch_name holder, full_name; // "Client", and "Client.headers"
	const ch_name *bases;      // of the holder, ending with 0; or NULL
	ch_name declared_type, file;
	uint32_t line;
	bool is_label; // a description's name for what the holder holds, such as "children"
};

// All the lists or trees that use one link member of one struct.
struct ch_chain {
	ch_name type;
	bool is_certain; // the link was declared as one, so it need not be seen to lead to its like
};

// What edges that are alike have in common.
struct ch_edge_kind {
	const struct ch_path_step *path;
	const struct ch_path_step *chain_path; // the same, for a link that only goes on along a chain
	enum ch_rank rank;
	enum ch_confidence confidence;
	uint32_t offset; // of the pointer in its type
	ch_name member;  // the last name on the way to it,
	uint32_t levels; // and how many "[]" come after that
	ch_name target;  // the type that it is declared to point to, or 0
	bool is_opaque;  // a `void *`, be it hinted or not
	bool is_plain;   // a typed pointer that is neither a link nor declared to own or borrow
	bool to_single;  // it leads to one named object, not to an array
	bool to_derived; // that object is of a type derived from `target`

	bool is_stranger; // a typed pointer that counts as a word, since its target does not agree
	bool to_like;     // an untyped word that leads from a block with no type to another of its size

	// For links and the heads of chains.
	bool is_link;
	bool to_link;      // `target` is a struct with links to its own kind
	bool continues;    // it leads from one element to the same link in its like
	bool is_embedded;  // the link lies in an element of another type
	bool from_outside; // it lies in no block
	uint32_t source_offset, target_offset;
	uint32_t chain, source_chain; // 1 + an index, or 0
};

// How many edges of a kind there are among the blocks that roots reach.
struct ch_edge_count {
	uint64_t all;
	uint64_t left_out; // they lead to blocks that they could never own, and are not in the graph
};

// A first edge, and what it leads to.
struct ch_arrival {
	uint32_t kind; // 0 for none
	uint32_t type;
};

struct ch_block_type {
	ch_name name;    // 0 when unknown
	ch_name class;   // then what such blocks have in common, or 0
	ch_name library; // with no DWARF, that they point into; or 0
	uint8_t evidence;
	bool is_object;  // a struct or class, not an array, text or a container's storage
	bool is_library; // a container's own
	bool is_certain; // a vtable or a description says so
	// For one element that a pointer leads to: what several would be called, if there can be
	// several.
	ch_name array_name;
	bool is_proved_array;
};

enum {
	CH_ARRIVAL_BITS = 21,
	CH_LARGE_WASTE = 63
};

struct ch_vertex_entry {
	uint32_t arrival : CH_ARRIVAL_BITS; // 0 until the vertex has been scanned
	uint32_t waste : 6;                 // CH_LARGE_WASTE if it is in the list
	uint32_t is_unreached : 1;          // from any root
	uint32_t is_firm : 1;               // these four are the type stage's own
	uint32_t is_behind_word : 1;
	uint32_t is_confirmed : 1;
	uint32_t is_doubted : 1;
	ch_vertex holder; // the source of its first edge, or CH_NO_VERTEX
} __attribute__((aligned(8)));

struct ch_edge {
	ch_vertex source, target;
	uint32_t kind;
};

typedef CH_ARRAY(struct ch_edge) ch_edges_list;

struct ch_waste {
	ch_block block;
	uint64_t bytes;
} __attribute__((packed));

// A pointer as it lies in memory. An edge may stand for several, or skip a container's own links.
struct ch_reference {
	ch_block source, target; // CH_NO_BLOCK for a root, and for an address in no block
	uint32_t offset;
	ch_vertex holder; // from which `kind` has its path
	uint32_t kind;
};

typedef CH_ARRAY(uint32_t) ch_reference_numbers;

// The root vertices come first among `others`.
struct ch_graph {
	const struct ch_blocks *blocks;
	const struct ch_pieces *pieces;  // whose blocks those are; NULL if there are no pools
	ch_vertex *slab_vertices;        // by slab; 0 for one that has none
	struct ch_vertex_entry *entries; // of the blocks
	CH_ARRAY(struct ch_vertex_entry) others;
	const ch_root_names *root_names;
	CH_ARRAY(struct ch_root_vertex {
		uint32_t name;
		bool is_typed;
	}) roots;
	ch_edges_list edges;                 // those that are not the first to their target
	CH_ARRAY(struct ch_edge_kind) kinds; // from 1
	CH_ARRAY(struct ch_edge_count) counts;
	CH_ARRAY(struct ch_arrival) arrivals; // from 1
	CH_ARRAY(struct ch_block_type) types; // the first is the unknown type
	CH_ARRAY(struct ch_chain) chains;
	CH_ARRAY(struct ch_waste) large_waste;
	// Stale words in reached memory that lead to unreached blocks. They are no edges.
	CH_ARRAY(struct ch_stale_word {
		struct ch_edge edge;
		uint32_t reference;
	}) stale_words;
	// From where a pointer leads to the end of its mapping. One may start inside another.
	CH_ARRAY(struct ch_mapping_vertex {
		struct ch_range range;
		ch_vertex vertex;
	}) mappings;
	size_t reached; // blocks

	// Only when asked for: every reference, and which of them each edge stands for.
	bool has_references;
	CH_ARRAY(struct ch_reference) references;
	uint32_t *first_references; // by block
	ch_reference_numbers other_references, edge_references;
};

void ch_graph_release(struct ch_graph *graph);

// Drops the listed edges after the first `count`, and gives their memory back.
void ch_graph_cut_edges(struct ch_graph *graph, size_t count);
// The same for those that fail the test.
void ch_graph_keep_edges(struct ch_graph *graph,
                         bool (*is_kept)(const struct ch_edge *edge, const void *context),
                         const void *context);

static inline void ch_graph_move_edge(const struct ch_graph *graph, size_t from, size_t to)
{
	if (graph->has_references)
		graph->edge_references.items[to] = graph->edge_references.items[from];
	graph->edges.items[to] = graph->edges.items[from];
}

static inline size_t ch_vertex_count(const struct ch_graph *graph)
{
	return graph->blocks->count + graph->others.count;
}

static inline struct ch_vertex_entry *ch_entry(const struct ch_graph *graph, ch_vertex vertex)
{
	size_t blocks = graph->blocks->count;
	return vertex < blocks ? &graph->entries[vertex] : &graph->others.items[vertex - blocks];
}

static inline bool ch_is_root(const struct ch_graph *graph, ch_vertex vertex)
{
	return vertex - graph->blocks->count < graph->roots.count;
}

static inline struct ch_arrival ch_arrival_of(const struct ch_graph *graph, ch_vertex vertex)
{
	return graph->arrivals.items[ch_entry(graph, vertex)->arrival];
}

static inline uint32_t ch_first_reference(const struct ch_graph *graph, ch_vertex vertex)
{
	size_t blocks = graph->blocks->count;
	return vertex < blocks ? graph->first_references[vertex]
	                       : graph->other_references.items[vertex - blocks];
}
