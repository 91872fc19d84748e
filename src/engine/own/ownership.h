// The own stage: gives each block that a root reaches its best path. It reads the graph alone, and
// no memory of the dump.
//
// A path is as strong as its weakest edge, and an edge is weak too where a stronger one leads to
// the same block. Among equals, the root that lives longer wins, then the shorter path, and then
// the names. queues.c has the order; no address is part of it.
#pragma once

#include "src/engine/own/tree.h"

// Vertices that have the same owner and type, and whose edges lead on alike.
struct ch_class {
	struct ch_position position;
	uint32_t type; // of the graph
	ch_name name;  // of that type, or of an array of it
	enum ch_state state;
	enum ch_confidence confidence; // the least on the path
	ch_name entry_link;            // the type of the link by which the vertices were entered, or 0
	uint32_t entry_offset;
	uint64_t count; // of blocks
	uint32_t next;  // with the same hash
};

// The edge that gave a vertex its owner.
struct ch_winner {
	ch_vertex source; // CH_NO_VERTEX for none
	uint32_t reference;
	uint32_t order; // a vertex comes after the source of its edge
};

struct ch_ownership {
	struct ch_graph *graph;
	unsigned jobs;
	struct ch_owner_tree tree;
	CH_ARRAY(struct ch_class) classes; // from 1
	struct ch_map classes_by_hash;
	uint8_t *ranks;              // by kind of edge, as the whole heap shows them to be
	bool *is_tied;               // by kind: another chain has the same elements
	struct ch_owner_node *stale; // for what only stale words hold; made when needed
	struct ch_winner *winners;   // by vertex, if the graph has references
	uint32_t *slab_classes;      // see slabs.h
	uint32_t settled;
};

// To save a column, the class of each vertex takes the place of its `holder` in the graph.
struct ch_ownership *ch_own(struct ch_graph *graph, struct ch_names *names, unsigned jobs);
void ch_ownership_destroy(struct ch_ownership *ownership);
CH_DEFINE_AUTO(ch_ownership)

// No vertex is both firm and behind a word, so the two together say that it has its class.
static inline bool ch_entry_has_class(struct ch_vertex_entry entry)
{
	return entry.is_firm && entry.is_behind_word;
}

static inline void ch_entry_set_class(struct ch_vertex_entry *entry, uint32_t class)
{
	entry->holder = class;
	entry->is_firm = entry->is_behind_word = true;
}

static inline uint32_t ch_class_number(const struct ch_ownership *ownership, ch_vertex vertex)
{
	return ch_entry(ownership->graph, vertex)->holder;
}

static inline const struct ch_class *ch_class_of(const struct ch_ownership *ownership,
                                                 ch_vertex vertex)
{
	return &ownership->classes.items[ch_class_number(ownership, vertex)];
}

// `name`, `count` and `next` are filled in.
uint32_t ch_class_add(struct ch_ownership *ownership, struct ch_class class);
// The class of a vertex of this type that an edge of this kind owns.
uint32_t ch_class_after(struct ch_ownership *ownership, uint32_t source, uint32_t kind,
                        uint32_t type);
// The node that names the pointer of such an edge.
struct ch_owner_node *ch_node_of_edge(struct ch_ownership *ownership, uint32_t source,
                                      uint32_t kind);

// Once every block has its class: where a member often points to arrays, its single elements are
// arrays too.
void ch_name_short_arrays(struct ch_ownership *ownership);
