// The shape `target`: a pointer to the one value in a block, as Rust's Box and Rc are. Beside the
// address it may have a length or a vtable, which say what that value is.
#pragma once

#include "src/engine/describe/shape.h"

struct ch_target_pointer {
	uint64_t offset; // in the container
	const struct ch_type *type;
	const struct ch_wide_pointer *wide; // or NULL
	bool is_lent;                       // it may lead to any part of any block
};

struct ch_target {
	ch_name name;
	const struct ch_type *type; // of the value or its elements; NULL if DWARF does not tell
	uint64_t start, count;      // of the elements
	uint64_t size;              // of the whole; 0 if there is no block
};

// `path` is the pointer's member, or `$this`. The binding's problem tells of a failure.
void ch_target_bind(struct ch_binding *binding, const char *path, struct ch_container *layout);
// The layout of a reference or raw pointer of two words, or NULL for any other type.
const struct ch_container *ch_lent_target_of(struct ch_type_catalog *catalog,
                                             const struct ch_type *type);

// `second` is the word after the address, if the pointer is wide.
struct ch_target ch_target_of(struct ch_type_catalog *catalog,
                              const struct ch_target_pointer *pointer, uint64_t second);
