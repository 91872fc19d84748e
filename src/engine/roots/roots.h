// Everything outside the heap that can hold a pointer into it.
#pragma once

#include "base/threads/parent_threads.h"
#include "src/engine/describe/catalog.h"
#include "src/engine/model/graph.h"
#include "src/engine/model/index.h"

struct ch_root {
	uint32_t name;              // an index of `names`
	const struct ch_type *type; // NULL for untyped words
	struct ch_view view;        // untyped memory has only an address, and may have holes
	uint64_t size;
	bool is_stale;     // its name says that its pointers are left over
	bool is_passed_on; // a local of a Rust library's function that calls the program's
	bool holds_io;     // what it points to are buffers
};

struct ch_roots {
	CH_ARRAY(struct ch_root) list;
	ch_root_names names;
	ch_ranges memory;   // all that is scanned, less registers
	ch_ranges mappings; // that can have an owner: see mappings.h. No stack is among them
	// Two roots of no size, for what is searched only when blocks are left unreached.
	size_t unaligned, parent_threads;
	struct ch_arena arena;
};

// Nothing in `foreign` is a root. A process with no heap has none at all.
struct ch_roots *ch_roots_find(struct ch_type_catalog *catalog, const struct ch_index *index,
                               const ch_ranges *foreign, const ch_ranges *mappings);
void ch_roots_destroy(struct ch_roots *roots);
CH_DEFINE_AUTO(ch_roots)

// True in the executable's zeroed data beyond its file's last page, where a static arena would lie.
bool ch_is_large_static(const struct ch_process *process, uint64_t address);

#define CH_PARENT_THREADS_LABEL "(parent's threads)"

// In the child of a fork: the parent's other threads, and their stacks.
void ch_parent_stacks_find(const struct ch_process *process, const struct ch_blocks *blocks,
                           const struct ch_roots *roots, ch_descriptors *threads,
                           ch_ranges *stacks);
