// Most programs have no pool, and must not pay for a look at every block. So the walkers first
// probe a sample: the start of each mapping, the first few blocks of each size, and then one in
// many. Whatever the walkers then report is checked against base/model/pools.h.
#include "heapwalk/pools/pools.h"

#include "base/sort.h"
#include "heapwalk/common/walker.h"
#include "heapwalk/pools/walker.h"

#include <elf.h>

extern const struct ch_pool_walker ch_pool_pymalloc, ch_pool_gslice, ch_pool_apr, ch_pool_talloc,
    ch_pool_obstack, ch_pool_nginx, ch_pool_nginx_slab, ch_pool_postgres, ch_pool_protobuf,
    ch_pool_protobuf_sentry, ch_pool_pmr_monotonic, ch_pool_pmr_pools, ch_pool_pmr_libcxx;

static const struct ch_pool_walker *const walkers[] = {
    &ch_pool_pymalloc,   &ch_pool_gslice,          &ch_pool_apr,           &ch_pool_talloc,
    &ch_pool_obstack,    &ch_pool_nginx,           &ch_pool_nginx_slab,    &ch_pool_postgres,
    &ch_pool_protobuf,   &ch_pool_protobuf_sentry, &ch_pool_pmr_monotonic, &ch_pool_pmr_pools,
    &ch_pool_pmr_libcxx,
};

enum {
	PROBED_FIRST = 32,
	PROBED_ONE_IN = 509, // a prime, so that it does not keep step with a program's loop
	SIZE_GROUPS = 64 * 32,
	BATCH = 512,
	MOST_DYNAMIC_ENTRIES = 1024,
	MOST_IMPORT_BYTES = 1 << 18,
};

static void find_memory(struct ch_pool_walk *walk, const struct ch_heap *heap)
{
	CH_FOR_EACH (allocator, &heap->allocators) {
		CH_FOR_EACH (range, &allocator->managed)
			ch_ranges_add(&walk->managed, range->start, range->end);
	}
	ch_ranges_normalize(&walk->managed);
	CH_FOR_EACH (segment, &walk->memory->segments) {
		const struct ch_module *module = ch_process_module(walk->process, segment->start);
		// The kernel may join a mapping to the end of a module's .bss.
		struct ch_range rest = {module ? ch_pool_align(module->extent.end, 4096) : segment->start,
		                        segment->end};
		if (!(segment->access & CH_WRITE) || rest.start >= rest.end)
			continue;
		for (struct ch_range gap; ch_ranges_next_gap(&walk->managed, &rest, &gap);)
			ch_ranges_add(&walk->mappings, gap.start, gap.end);
	}
	ch_ranges_normalize(&walk->mappings);
}

static void probe(const struct ch_pool_walk *walk, uint64_t address, uint64_t size, bool is_mapping,
                  bool *wanted)
{
	struct ch_pool_block block;
	if (!ch_pool_load(walk, address, size, &block))
		return;
	block.is_mapping = is_mapping;
	for (size_t i = 0; i < CH_LENGTH(walkers); i++)
		wanted[i] = wanted[i] || walkers[i]->probe(walk, &block);
}

// There are 32 groups to each doubling.
static unsigned size_group(uint64_t size)
{
	unsigned bits = 63 - __builtin_clzll(size);
	return bits * 32 + (size >> (bits - 5) & 31);
}

static void check_imports(const struct ch_pool_walk *walk, bool *wanted)
{
	const struct ch_module *module = walk->process->executable;
	uint64_t entry[2], names = 0, size = 0;
	for (size_t i = 0;
	     module && i < MOST_DYNAMIC_ENTRIES &&
	     ch_pool_read(walk, module->dynamic + i * sizeof(entry), 2, entry) && entry[0];
	     i++) {
		names = entry[0] == DT_STRTAB ? entry[1] : names;
		size = entry[0] == DT_STRSZ ? CH_MIN(entry[1], MOST_IMPORT_BYTES) : size;
	}
	if (!names || !size)
		return;
	// Only some loaders relocate the entry.
	if (!ch_range_contains(module->extent, names))
		names += module->bias;
	CH_AUTO_FREE char *text = ch_alloc(size, 1);
	if (!walk->symbols->read(walk->symbols->context, names, size, text))
		return;
	for (size_t i = 0; i < CH_LENGTH(walkers); i++) {
		const char *import = walkers[i]->import;
		wanted[i] |= import && memmem(text, size, import, strlen(import));
	}
}

// One pass serves all the walkers whose libraries are loaded.
static void probe_every_block(const struct ch_pool_walk *walk, bool *wanted)
{
	size_t undecided[CH_LENGTH(walkers)], count = 0;
	for (size_t i = 0; i < CH_LENGTH(walkers); i++) {
		if (!wanted[i] && ch_find_named_module(walk->process, walkers[i]->library))
			undecided[count++] = i;
	}
	struct ch_pool_block block;
	for (size_t next = 0;
	     count && ch_pool_next_block(walk, CH_POOL_SMALLEST_PROBED, &next, &block);) {
		for (size_t i = count; i--;) {
			if (walkers[undecided[i]]->probe(walk, &block)) {
				wanted[undecided[i]] = true;
				undecided[i] = undecided[--count];
			}
		}
	}
}

static void choose_walkers(const struct ch_pool_walk *walk, bool *wanted)
{
	for (size_t i = 0; i < CH_LENGTH(walkers); i++)
		wanted[i] = ch_find_named_module(walk->process, walkers[i]->modules[0]) ||
		            ch_find_named_module(walk->process, walkers[i]->modules[1]);
	check_imports(walk, wanted);
	CH_FOR_EACH (segment, &walk->memory->segments) {
		if (segment->present && ch_ranges_contain(&walk->mappings, segment->start) &&
		    !ch_ranges_contain(&walk->memory->zeros, segment->start))
			probe(walk, segment->start, segment->end - segment->start, true, wanted);
	}
	const struct ch_blocks *live = walk->live;
	uint32_t seen[SIZE_GROUPS] = {0};
	// A branch on each block's size would be mispredicted often, so the large ones are listed
	// first.
	for (size_t first = 0; first < live->count; first += BATCH) {
		size_t large[BATCH], count = 0, end = CH_MIN(first + BATCH, live->count);
		for (size_t at = first; at < end; at++) {
			large[count] = at;
			count += live->size[at] >= CH_POOL_SMALLEST_PROBED;
		}
		for (size_t i = 0; i < count; i++) {
			uint32_t earlier = seen[size_group(ch_blocks_size(live, large[i]))]++;
			if (earlier < PROBED_FIRST || earlier % PROBED_ONE_IN == 0)
				probe(walk, live->address[large[i]], ch_blocks_size(live, large[i]), false, wanted);
		}
	}
	probe_every_block(walk, wanted);
}

static bool is_empty(struct ch_range range)
{
	return range.start == range.end;
}

static bool is_sound_part(struct ch_range part, struct ch_range extent)
{
	return part.start >= extent.start && part.start < part.end && part.end <= extent.end &&
	       part.start % CH_POOL_WORD == 0;
}

static bool are_disjoint(struct ch_range a, struct ch_range b)
{
	return is_empty(a) || is_empty(b) || a.end <= b.start || b.end <= a.start;
}

// `block` is the first live block that ends after the slab starts.
static bool is_sound_extent(const struct ch_pool_walk *walk, struct ch_range extent, size_t block)
{
	const struct ch_blocks *live = walk->live;
	if (!is_sound_part(extent, extent))
		return false;
	if (block < live->count && live->address[block] < extent.end)
		return live->address[block] == extent.start &&
		       ch_blocks_size(live, block) == extent.end - extent.start;
	const struct ch_range *mapping = ch_ranges_after(&walk->mappings, extent.start);
	return mapping && is_sound_part(extent, *mapping);
}

static bool has_sound_parts(const struct ch_pool_walk *walk, const struct ch_found_slab *found)
{
	const struct ch_slab *slab = &found->slab;
	if ((!is_empty(slab->head) && !is_sound_part(slab->head, slab->extent)) ||
	    (!is_empty(slab->unlisted) && !is_sound_part(slab->unlisted, slab->extent)) ||
	    !are_disjoint(slab->head, slab->unlisted) || slab->pool >= walk->result->pools.count)
		return false;
	struct ch_range rest = slab->extent;
	for (size_t i = found->first_object; i < found->first_object + found->object_count; i++) {
		struct ch_range object = walk->objects.items[i];
		if (!is_sound_part(object, rest) || !are_disjoint(object, slab->head) ||
		    !are_disjoint(object, slab->unlisted))
			return false;
		rest.start = object.end;
	}
	return true;
}

static void keep_slab(const struct ch_pool_walk *walk, const struct ch_found_slab *found)
{
	struct ch_slab slab = found->slab;
	if (is_empty(slab.head))
		slab.head = (struct ch_range){0};
	if (is_empty(slab.unlisted))
		slab.unlisted = (struct ch_range){0};
	CH_PUSH(&walk->result->slabs, slab);
	for (size_t i = found->first_object; i < found->first_object + found->object_count; i++) {
		struct ch_range object = walk->objects.items[i];
		ch_blocks_add(&walk->result->objects, object.start, object.end - object.start);
	}
}

// Of slabs that overlap, the first is kept.
static void keep_sound_slabs(struct ch_pool_walk *walk)
{
	const struct ch_blocks *live = walk->live;
	ch_sort_by_key(walk->slabs.items, walk->slabs.count, sizeof(*walk->slabs.items),
	               offsetof(struct ch_found_slab, slab.extent.start));
	ch_blocks_reserve(&walk->result->objects, walk->objects.count);
	uint64_t covered = 0, room = CH_MAX_BLOCKS - CH_MIN(live->count, CH_MAX_BLOCKS);
	size_t block = 0;
	CH_FOR_EACH (found, &walk->slabs) {
		struct ch_range extent = found->slab.extent;
		while (block < live->count &&
		       live->address[block] + ch_blocks_size(live, block) <= extent.start)
			block++;
		if (extent.start < covered || found->object_count >= room ||
		    !is_sound_extent(walk, extent, block) || !has_sound_parts(walk, found))
			continue;
		keep_slab(walk, found);
		covered = extent.end;
		room -= found->object_count + 1;
	}
}

static bool is_object(const struct ch_blocks *objects, uint64_t address)
{
	size_t at = ch_blocks_count_before(objects, address);
	return at < objects->count && objects->address[at] == address;
}

static void keep_sound_rows(struct ch_pools *pools)
{
	ch_sort_by_key(pools->stated.items, pools->stated.count, sizeof(*pools->stated.items),
	               offsetof(struct ch_stated_object, address));
	size_t kept = 0, object = 0;
	CH_FOR_EACH (row, &pools->stated) {
		while (object < pools->objects.count && pools->objects.address[object] < row->address)
			object++;
		if (object == pools->objects.count || pools->objects.address[object] != row->address)
			continue;
		object++;
		if (row->parent == row->address || !is_object(&pools->objects, row->parent))
			row->parent = 0;
		pools->stated.items[kept++] = *row;
	}
	pools->stated.count = kept;
}

void ch_pools_walk(const struct ch_process *process, const struct ch_heap *heap,
                   const struct ch_pool_symbols *symbols, struct ch_pools *pools,
                   ch_warnings *warnings)
{
	*pools = (struct ch_pools){0};
	if (process->os != CH_OS_LINUX || process->memory.word_size != CH_POOL_WORD)
		return;
	struct ch_pool_walk walk = {.process = process,
	                            .memory = &process->memory,
	                            .live = &heap->live,
	                            .symbols = symbols,
	                            .warnings = warnings,
	                            .result = pools};
	find_memory(&walk, heap);
	bool wanted[CH_LENGTH(walkers)];
	choose_walkers(&walk, wanted);
	for (size_t i = 0; i < CH_LENGTH(walkers); i++) {
		walk.walker = walkers[i];
		if (wanted[i])
			walkers[i]->walk(&walk);
	}
	keep_sound_slabs(&walk);
	keep_sound_rows(pools);
	CH_ARRAY_RELEASE(&walk.managed);
	CH_ARRAY_RELEASE(&walk.mappings);
	CH_ARRAY_RELEASE(&walk.slabs);
	CH_ARRAY_RELEASE(&walk.objects);
	ch_map_release(&walk.names);
	ch_map_release(&walk.pool_numbers);
}
