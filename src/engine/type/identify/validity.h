// Whether bytes can be a value of a Rust type. Unlike C, Rust leaves no field unset and no owning
// pointer dangling, so one fault rules the type out.
#pragma once

#include "src/engine/model/graph.h"
#include "src/engine/type/identify/evidence.h"

struct ch_validity {
	bool is_invalid;
	unsigned owned;  // pointers that lead to a block of just the size that they imply
	unsigned strays; // integers that have the address of a block
};

// The view has the type's size. With a graph, what the value alone would own must have no owner
// yet, and what it shares no other type.
struct ch_validity ch_validate(struct ch_typer *typer, const struct ch_graph *graph,
                               const struct ch_type *type, struct ch_view view);
