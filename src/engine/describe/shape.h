// A description bound to one type: where a container's storage lies, and what is in it.
#pragma once

#include "src/engine/describe/catalog.h"

enum ch_shape_kind {
	CH_SHAPE_NONE,
	CH_SHAPE_BUFFER,      // elements side by side: a vector, a string, a ring, an open hash table
	CH_SHAPE_NODES,       // one element in each block: a list, a tree, a chained hash table
	CH_SHAPE_SEGMENTS,    // a map of pointers to buffers of one size: a deque
	CH_SHAPE_VALUE,       // a value in place, which may be absent or one of several
	CH_SHAPE_POLYMORPHIC, // an object that its vtable identifies, such as a control block
	CH_SHAPE_ERASED,      // a value whose type only a manager function knows
	CH_SHAPE_PARTS,       // blocks of several kinds, which [part] sections describe: a B-tree
	CH_SHAPE_TARGET,      // a pointer that says exactly what its block holds: Rust's Box and Rc
	CH_SHAPE_POOL,        // memory that objects are carved from; it holds none of them
};

// What becomes of the members that the shape does not name.
enum ch_others {
	CH_OTHERS_MEMBERS,
	CH_OTHERS_NOTHING,
	CH_OTHERS_WORDS,
	CH_OTHERS_SHAPES,
};

enum ch_holding {
	CH_HOLDS_ALONE,
	CH_HOLDS_SHARED,
	CH_HOLDS_BORROWED,
};

struct ch_element {
	const struct ch_type *key;   // NULL unless it is a map
	const struct ch_type *value; // NULL for text, and for elements of no known type
	bool is_text;                // it holds no references
	uint64_t value_offset, size;
};

// What the heap has shown of a user's shape, as bits.
enum ch_shape_finding {
	CH_FOUND_FIT = 1,
	CH_FOUND_OTHER_SIZE = 2,
	CH_FOUND_CONTRADICTION = 4,
};

// docs/descriptions.md says what each field means for each shape. An expression may be NULL.
struct ch_container {
	enum ch_shape_kind shape;
	const struct ch_formula *addresses[CH_MOST_LINKS];
	unsigned address_count;
	const struct ch_formula *condition, *valid, *length, *capacity, *end, *limit, *first;
	const struct ch_formula *header, *control, *stop, *buckets, *count, *map, *argument;
	const struct ch_formula *manager, *free_list;
	uint64_t links[CH_MOST_LINKS];
	unsigned link_count;
	uint64_t at, hook, slack, mask, full, per_segment, room, is_pooled, is_owning;
	const struct ch_container_part *parts;
	const struct ch_target_pointer *target;
	const struct ch_member *label; // the step that paths take into it, or NULL
	enum ch_holding holding;
	struct ch_element element;
	struct ch_member object; // a typed pointer beside a control block; its type may be NULL
	ch_name storage_name, index_name;

	enum ch_others others;
	const struct ch_formula *others_condition;
	struct ch_range *named; // the members that the shape accounts for
	size_t named_count;

	const struct ch_section *section;
	unsigned *findings; // only for a user's section. No scan depends on them.

	// Set when descriptions have a shape for the type, and none fits.
	const char *problem;
	const char *undefined_element;
};

// By the first fitting section that has a shape or `others`. Without one it is NULL, except for
// Rust's wide pointers.
const struct ch_container *ch_container_of(struct ch_type_catalog *catalog,
                                           const struct ch_type *type);

static inline bool ch_is_container(struct ch_type_catalog *catalog, const struct ch_type *type)
{
	const struct ch_container *layout = ch_container_of(catalog, type);
	return layout && (layout->shape || layout->problem || layout->others_condition);
}

// The layout may be NULL.
static inline void ch_container_found(const struct ch_container *layout,
                                      enum ch_shape_finding finding)
{
	if (!layout || !layout->findings || *layout->findings & finding)
		return;
	ch_will_change_shared();
	*layout->findings |= finding;
}

// What the manager functions of this class store, and whether that lies in place; or NULL.
const struct ch_type *ch_stored_type(struct ch_type_catalog *catalog, const struct ch_type *manager,
                                     bool *is_inside);
