// talloc. Every object has a header that links it to its siblings, its first child and, if it is
// the first child, its parent. It is a malloc block, or a member of a talloc_pool that is one.
// Headers start with a number that is drawn when the library loads. That is learnt from two headers
// that point to each other, and must be in a variable too. A tree with a broken link is left as
// plain blocks, since it no longer says what keeps its objects.
#include "heapwalk/common/search.h"
#include "heapwalk/pools/walker.h"

// struct talloc_chunk
enum {
	FLAGS,
	NEXT,
	PREVIOUS,
	PARENT,
	CHILD,
	NAME = 7,
	SIZE,
	POOL = 10,
	HEADER_WORDS,
};

// struct talloc_pool_hdr, which comes before a pool's header.
enum {
	POOL_USED_END,
	POOL_COUNT, // of its members, and itself unless it was freed
	POOL_SIZE,
	POOL_WORDS,
};

enum {
	IS_FREE = 1,
	IS_POOL = 4,
	IS_MEMBER = 8,
	ALL_FLAGS = 15,
	HEADER = 96,
	POOL_PREFIX = 32,
	ALIGNMENT = 16,
	SMALLEST_MAGIC = 1 << 16,
};

// The link that answers each.
static const unsigned back[] = {
    [NEXT] = PREVIOUS, [PREVIOUS] = NEXT, [PARENT] = CHILD, [CHILD] = PARENT};

struct chunk {
	struct ch_range header; // first, for CH_ITEM_AT
	struct ch_range block;
	uint64_t links[CHILD + 1]; // by the words of the header
	uint64_t name, size;
	size_t tree; // another chunk of its tree, or itself: see root_of
	const struct chunk *parent;
	bool is_broken;
};

struct forest {
	struct ch_pool_walk *walk;
	struct ch_map magics;
	CH_ARRAY(struct chunk) chunks; // by address
};

static uint32_t magic_of(const uint64_t *header)
{
	return ch_low_half(header[FLAGS]) & (~ALL_FLAGS | IS_FREE);
}

static bool is_plain(const struct ch_pool_block *block)
{
	return !(block->words[FLAGS] & (IS_FREE | IS_POOL | IS_MEMBER)) && !block->words[POOL] &&
	       block->size >= HEADER && block->words[SIZE] <= block->size - HEADER;
}

static bool is_pool(const struct ch_pool_block *block)
{
	uint64_t start = POOL_PREFIX + HEADER, size = block->words[POOL_SIZE];
	return block->size >= start && size <= block->size - start &&
	       block->words[POOL_USED_END] - (block->address + start) <= size &&
	       (block->words[POOL_PREFIX / CH_POOL_WORD] & (IS_POOL | IS_MEMBER)) == IS_POOL;
}

// The number in the block's header, if a header that it links to has it too and links back; or 0.
static uint32_t shared_magic(const struct ch_pool_walk *walk, const struct ch_pool_block *block)
{
	uint64_t header[HEADER_WORDS], other[HEADER_WORDS], address = block->address;
	if (is_pool(block))
		address += POOL_PREFIX;
	else if (!is_plain(block) || !ch_pool_fits(HEADER + block->words[SIZE], block->size) ||
	         magic_of(block->words) < SMALLEST_MAGIC)
		return 0;
	if (!ch_pool_read(walk, address, HEADER_WORDS, header) || header[FLAGS] & IS_FREE)
		return 0;
	for (unsigned link = NEXT; link <= CHILD; link++) {
		if (header[link] != address && ch_pool_read(walk, header[link], HEADER_WORDS, other) &&
		    other[back[link]] == address && magic_of(other) == magic_of(header))
			return magic_of(header) >= SMALLEST_MAGIC ? magic_of(header) : 0;
	}
	return 0;
}

static void find_magics(struct forest *forest)
{
	const struct ch_pool_walk *walk = forest->walk;
	CH_AUTO_MAP shared = {0};
	struct ch_pool_block block;
	for (size_t next = 0; ch_pool_next_block(walk, HEADER, &next, &block);) {
		uint32_t magic =
		    ch_map_get(&shared, magic_of(block.words)).number ? 0 : shared_magic(walk, &block);
		if (magic)
			ch_map_add(&shared, magic);
	}
	ch_ranges variables = {0};
	CH_FOR_EACH (module, &walk->process->modules)
		ch_module_variables(walk->process, module, &variables);
	for (struct ch_scan scan = {walk->memory, .ranges = &variables};
	     shared.count && ch_scan_next(&scan);) {
		for (unsigned shift = 0; shift < 64; shift += 32) {
			uint32_t half = scan.value >> shift;
			if (ch_map_get(&shared, half).number)
				ch_map_add(&forest->magics, half);
		}
	}
	CH_ARRAY_RELEASE(&variables);
}

static bool has_magic(const struct forest *forest, const uint64_t *header)
{
	return ch_map_get(&forest->magics, magic_of(header)).number;
}

static void add_chunk(struct forest *forest, const struct ch_pool_block *block, uint64_t address,
                      const uint64_t *header, size_t tree)
{
	struct chunk chunk = {.header = {address, address + 1},
	                      .block = {block->address, block->address + block->size},
	                      .name = header[NAME],
	                      .size = header[SIZE],
	                      .tree = tree};
	memcpy(chunk.links, header, sizeof(chunk.links));
	CH_PUSH(&forest->chunks, chunk);
}

// A member that shrank leaves a gap, so members are searched for. Those of inner pools come too.
static void add_pool(struct forest *forest, const struct ch_pool_block *block)
{
	size_t first = forest->chunks.count;
	uint64_t end = block->words[POOL_USED_END], header[HEADER_WORDS], count = 0;
	uint64_t own = block->address + POOL_PREFIX;
	for (uint64_t at = own; at + HEADER <= end;) {
		if (!ch_pool_read(forest->walk, at, HEADER_WORDS, header))
			break;
		bool is_member =
		    header[FLAGS] & IS_MEMBER && header[POOL] >= block->address && header[POOL] < at;
		if (!has_magic(forest, header) || (at != own && !is_member) ||
		    header[SIZE] > block->address + block->size - at - HEADER) {
			at += ALIGNMENT;
			continue;
		}
		add_chunk(forest, block, at, header, first);
		count += at == own || header[POOL] == block->address;
		at += ch_pool_align(HEADER + header[SIZE], ALIGNMENT);
	}
	// A freed inner pool counts for as long as it has members, and shows no live header.
	if (first < forest->chunks.count && count > ch_low_half(block->words[POOL_COUNT]))
		forest->chunks.items[first].is_broken = true;
}

static size_t root_of(struct forest *forest, size_t index)
{
	struct chunk *chunks = forest->chunks.items;
	while (chunks[index].tree != index)
		index = chunks[index].tree = chunks[chunks[index].tree].tree;
	return index;
}

static void join_trees(struct forest *forest)
{
	struct chunk *chunks = forest->chunks.items;
	CH_FOR_EACH (chunk, &forest->chunks) {
		for (unsigned link = NEXT; link <= CHILD; link++) {
			// Only a first child's link to its parent is kept up to date.
			if (!chunk->links[link] || (link == PARENT && chunk->links[PREVIOUS]))
				continue;
			const struct chunk *other = CH_ITEM_AT(&forest->chunks, chunk->links[link]);
			chunk->is_broken |= !other || other->links[back[link]] != chunk->header.start;
			if (other)
				chunks[root_of(forest, other - chunks)].tree = root_of(forest, chunk - chunks);
		}
	}
	CH_FOR_EACH (chunk, &forest->chunks)
		chunks[root_of(forest, chunk - chunks)].is_broken |= chunk->is_broken;
}

// A context has no bytes, and counts as one so that it can be pointed to. If malloc left no room
// for that, it is moved into its header.
static uint64_t object_of(const struct chunk *chunk)
{
	uint64_t address = chunk->header.start + HEADER;
	return address < chunk->block.end ? address : address - CH_POOL_WORD;
}

static void report(struct ch_pool_walk *walk, const struct chunk *chunk, bool starts_block)
{
	uint64_t object = object_of(chunk);
	if (starts_block) {
		uint32_t pool = ch_pool_add(walk, (struct ch_pool){"talloc", CH_POOL_FREES_EACH, 1});
		ch_pool_add_slab(walk, (struct ch_slab){chunk->block, .anchor = object, .pool = pool});
	}
	ch_pool_add_object(walk, object, CH_MAX(chunk->size, 1));
	// A string is its own name.
	const char *type = chunk->name == object ? "char" : ch_pool_constant_text(walk, chunk->name);
	CH_PUSH(&walk->result->stated,
	        (struct ch_stated_object){object, chunk->parent ? object_of(chunk->parent) : 0, type});
}

static void walk_chunks(struct ch_pool_walk *walk)
{
	struct forest forest = {.walk = walk};
	find_magics(&forest);
	struct ch_pool_block block;
	for (size_t next = 0; forest.magics.count && ch_pool_next_block(walk, HEADER, &next, &block);) {
		if (is_plain(&block) && has_magic(&forest, block.words))
			add_chunk(&forest, &block, block.address, block.words, forest.chunks.count);
		else if (is_pool(&block))
			add_pool(&forest, &block);
	}
	join_trees(&forest);
	struct chunk *chunks = forest.chunks.items;
	CH_FOR_EACH (parent, &forest.chunks) {
		for (struct chunk *child = CH_ITEM_AT(&forest.chunks, parent->links[CHILD]);
		     child && !child->parent; child = CH_ITEM_AT(&forest.chunks, child->links[NEXT]))
			child->parent = parent;
	}
	for (size_t i = 0; i < forest.chunks.count; i++) {
		size_t root = root_of(&forest, i);
		if (!chunks[root].is_broken)
			report(walk, &chunks[i], !i || chunks[i].block.start != chunks[i - 1].block.start);
		else if (root == i)
			ch_pool_damaged(walk, walk->slabs.count, chunks[i].header.start + HEADER);
	}
	CH_ARRAY_RELEASE(&forest.chunks);
	ch_map_release(&forest.magics);
}

static bool probe(const struct ch_pool_walk *walk, const struct ch_pool_block *block)
{
	return !block->is_mapping && shared_magic(walk, block);
}

const struct ch_pool_walker ch_pool_talloc = {
    .name = "talloc",
    .library = "libtalloc",
    .probe = probe,
    .walk = walk_chunks,
};
