// libstdc++'s std::pmr::monotonic_buffer_resource. Each buffer ends with its size and a link to the
// one before. The resource may lie anywhere, and is known by its free space, which ends exactly at
// the newest such footer.
#include "heapwalk/pools/walker.h"

enum {
	VTABLE,
	USED_END,
	AVAILABLE,
	UPSTREAM = 4,
	NEWEST = 7,
	RESOURCE_WORDS,
};

enum {
	FOOTER_SIZE, // with the logarithm of the alignment in its low bits
	FOOTER_PREVIOUS,
	FOOTER_WORDS,
};

enum {
	FOOTER = FOOTER_WORDS * CH_POOL_WORD,
	UNIT = 64,
	LEAST_ALIGNMENT_LOG = 4,
	MOST_ALIGNMENT_LOG = 21,
};

struct search {
	struct ch_pool_walk *walk;
	struct ch_map seen;
};

static bool read_buffer(const struct ch_pool_walk *walk, uint64_t footer, struct ch_range *extent,
                        uint64_t *previous)
{
	uint64_t words[FOOTER_WORDS];
	if (!ch_pool_read(walk, footer, FOOTER_WORDS, words))
		return false;
	uint64_t log = words[FOOTER_SIZE] % UNIT, size = words[FOOTER_SIZE] - log;
	*previous = words[FOOTER_PREVIOUS];
	return size && size <= footer && log >= LEAST_ALIGNMENT_LOG && log <= MOST_ALIGNMENT_LOG &&
	       (footer + FOOTER - size) % (1 << log) == 0 &&
	       ch_pool_extent(walk, footer + FOOTER - size, size, extent);
}

// Nothing says how much of an older buffer is in use.
static bool list_buffers(struct search *search, uint64_t address, const uint64_t *resource)
{
	struct ch_pool_walk *walk = search->walk;
	struct ch_slab slab = {
	    .anchor = address,
	    .pool = ch_pool_add(walk, (struct ch_pool){"std::pmr::monotonic_buffer_resource",
	                                               CH_POOL_FREES_ALL, CH_POOL_WORD})};
	for (uint64_t footer = resource[NEWEST], previous; footer; footer = previous) {
		if (!read_buffer(walk, footer, &slab.extent, &previous) ||
		    !ch_map_add(&search->seen, footer))
			return false;
		slab.unlisted = (struct ch_range){slab.extent.start,
		                                  footer == resource[NEWEST] ? resource[USED_END] : footer};
		ch_pool_add_slab(walk, slab);
	}
	return true;
}

static void try_resource(struct search *search, uint64_t address, const uint64_t *resource)
{
	struct ch_pool_walk *walk = search->walk;
	struct ch_range extent;
	uint64_t previous, upstream_vtable;
	if (!ch_pool_is_static(walk, resource[VTABLE]) ||
	    !ch_pool_read(walk, resource[UPSTREAM], 1, &upstream_vtable) ||
	    !ch_pool_is_static(walk, upstream_vtable) ||
	    !read_buffer(walk, resource[NEWEST], &extent, &previous) ||
	    resource[USED_END] < extent.start || ch_map_get(&search->seen, resource[NEWEST]).number)
		return;
	size_t kept = walk->slabs.count;
	if (!list_buffers(search, address, resource))
		ch_pool_damaged(walk, kept, address);
}

static void search_run(void *context, struct ch_run run)
{
	uint64_t resource[RESOURCE_WORDS];
	for (uint64_t at = 0; at + sizeof(resource) <= run.size; at += CH_POOL_WORD) {
		memcpy(resource, run.bytes + at, sizeof(resource));
		if (resource[USED_END] + resource[AVAILABLE] == resource[NEWEST] && resource[USED_END] &&
		    resource[USED_END] <= resource[NEWEST])
			try_resource(context, run.address + at, resource);
	}
}

static void walk_resources(struct ch_pool_walk *walk)
{
	struct search search = {.walk = walk};
	ch_pool_each_run(walk, search_run, &search);
	ch_map_release(&search.seen);
}

static bool probe(const struct ch_pool_walk *walk, const struct ch_pool_block *block)
{
	uint64_t size = block->size - block->size % UNIT, word;
	return !block->is_mapping && ch_pool_read(walk, block->address + size - FOOTER, 1, &word) &&
	       word == size + LEAST_ALIGNMENT_LOG;
}

const struct ch_pool_walker ch_pool_pmr_monotonic = {
    .name = "std::pmr",
    .import = "St3pmr25monotonic_buffer_resource",
    .probe = probe,
    .walk = walk_resources,
};
