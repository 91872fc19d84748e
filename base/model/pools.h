// The pools of a process: allocators of the program's own, which take slabs from malloc or the
// kernel and cut them into objects. It is the result of heapwalk/pools/.
#pragma once

#include "base/arena.h"
#include "base/model/blocks.h"

enum ch_pool_lifetime {
	CH_POOL_FREES_EACH, // an object that nothing points to is a leak
	CH_POOL_FREES_ALL,  // its objects go when the pool does, so such an object is the pool's
};

struct ch_pool {
	// "pymalloc", or with the name that the program gave it, "MemoryContext CacheMemoryContext".
	// Pools that are alike share a name. It is untrusted text, and never the program's data.
	const char *name;
	enum ch_pool_lifetime lifetime;
	// A listed object is less than this much larger than what was asked for. 0 stands for a pool
	// that rounds up to powers of two.
	uint32_t rounding;
};

// What a pool took in one piece. All that is not its head, a listed object or unlisted is slack:
// it counts as waste, and is not scanned.
struct ch_slab {
	struct ch_range extent; // a whole live block of malloc's, or memory outside every allocator
	// The pool's own records, where their pointers keep something alive. It may be empty. It is
	// typed and scanned as a block is.
	struct ch_range head;
	// In use by objects that the pool keeps no list of. They are found from the pointers to them.
	struct ch_range unlisted;
	// The slab has the owner of the block, head or object that holds this address. With 0, or where
	// nothing holds it, it is filed under the pool's name.
	uint64_t anchor;
	uint32_t pool;
};

// What a pool's headers say of one listed object.
struct ch_stated_object {
	uint64_t address;
	uint64_t parent;  // the object that owns it, or 0
	const char *type; // untrusted text, or NULL
};

// Slabs are disjoint, and so are the heads, unlisted ranges and objects in them. The last three
// tables are in the order of their addresses.
struct ch_pools {
	CH_ARRAY(struct ch_pool) pools;
	CH_ARRAY(struct ch_slab) slabs;
	struct ch_blocks objects; // the listed ones that are in use
	CH_ARRAY(struct ch_stated_object) stated;
	struct ch_arena arena; // for the names
};

void ch_pools_release(struct ch_pools *pools);
