// A made-up heap for the own and leak stages: roots, blocks and edges, with no memory behind them.
#pragma once

#include "src/engine/model/graph.h"

// Roots and blocks are numbered as they are added, whatever place they get in the graph.
struct sketch_vertex {
	ch_name name; // of a root, or of a block's type
	bool is_root;
	enum ch_band band;
	uint64_t size;
};

struct sketch_edge {
	uint32_t source, target;
	struct ch_edge_kind kind;
};

// What the stages made of a block.
struct sketch_result {
	ch_name path;
	enum ch_state state;
	enum ch_confidence confidence;
	uint64_t ties; // of its owner
};

// Zero-initialised, it is empty.
struct sketch {
	CH_ARRAY(struct sketch_vertex) vertices;
	CH_ARRAY(struct sketch_edge) edges;
	CH_ARRAY(struct ch_chain) chains;
	struct sketch_result *results; // by vertex, once it is solved
	struct ch_names names;
	struct ch_map paths; // by the name of their text
	struct ch_arena arena;
};

void sketch_release(struct sketch *sketch);
uint64_t sketch_roll(uint64_t *seed, uint64_t limit);

uint32_t sketch_root(struct sketch *sketch, const char *name, enum ch_band band);
// NULL is the unknown type. "char[]" is text, "std::…" a container's own, and any other a struct.
uint32_t sketch_block(struct sketch *sketch, const char *type, uint64_t size);

// A path is "", "Holder.member" or "Holder:Base.member", and then perhaps "[]". The kind is that of
// a pointer to the target's type, and may be changed until the next edge is added.
struct ch_edge_kind *sketch_edge(struct sketch *sketch, uint32_t source, const char *path,
                                 enum ch_rank rank, uint32_t target);
// Returns the number by which a kind names it.
uint32_t sketch_chain(struct sketch *sketch, const char *type);

// Runs both stages. The seed decides the order of blocks, roots, types, kinds and edges, and which
// edge comes first to each block.
void sketch_solve(struct sketch *sketch, uint64_t seed, bool has_references);

static inline bool sketch_agree(const struct sketch_result *a, const struct sketch_result *b)
{
	return a->path == b->path && a->state == b->state && a->confidence == b->confidence &&
	       a->ties == b->ties;
}
