// The radix tree that maps pages to extent records. Its root is a static array, and its shape
// depends on the page size and on the address bits of the machine that built it. A variable is a
// slot of the root if, under some shape, it leads to records whose pages have the very indexes that
// led to them. The rest of such a page's address says which slot it is.
#include "heapwalk/jemalloc/state.h"

enum {
	SAMPLES = 8, // entries of a table that are tried
};

static struct ch_je_tree make_shape(unsigned address_bits, unsigned page_shift)
{
	unsigned bits = address_bits - page_shift;
	struct ch_je_tree tree = {.page_shift = page_shift,
	                          .levels = bits <= 36 ? 2 : 3,
	                          .entry_size = address_bits <= 56 ? 8 : 16};
	for (unsigned level = 0; level < tree.levels; level++)
		tree.bits[level] = (bits + level) / tree.levels;
	return tree;
}

static bool is_leaf(const struct ch_je_tree *tree, unsigned level)
{
	return level + 1 == tree->levels;
}

static uint64_t slot_size(const struct ch_je_tree *tree, unsigned level)
{
	return is_leaf(tree, level) ? tree->entry_size : 8;
}

static struct ch_range table_range(const struct ch_je_tree *tree, unsigned level, uint64_t table)
{
	return (struct ch_range){table, table + (slot_size(tree, level) << tree->bits[level])};
}

// One slot of a level stands for 2 to this power bytes.
static unsigned slot_shift(const struct ch_je_tree *tree, unsigned level)
{
	unsigned shift = tree->page_shift;
	while (++level < tree->levels)
		shift += tree->bits[level];
	return shift;
}

static uint64_t slot_of(const struct ch_je_tree *tree, unsigned level, uint64_t table,
                        uint64_t address)
{
	uint64_t index = (address >> slot_shift(tree, level)) % ((uint64_t)1 << tree->bits[level]);
	return table + index * slot_size(tree, level);
}

static struct ch_je_base *base_of_table(const struct ch_je *je, const struct ch_je_tree *tree,
                                        unsigned level, uint64_t table)
{
	struct ch_je_base *base = table % CH_JE_CACHE_LINE ? NULL : ch_je_base_at(je, table);
	return base && table_range(tree, level, table).end <= base->used_end ? base : NULL;
}

// What a word of a table points at. A leaf also holds flags and classes.
static uint64_t pointer_in(const struct ch_je_tree *tree, unsigned level,
                           const struct ch_scan *scan)
{
	if (!is_leaf(tree, level))
		return scan->value;
	if (tree->entry_size == 8)
		return scan->value & (((uint64_t)1 << 48) - CH_JE_CACHE_LINE);
	return scan->address % 16 ? 0 : scan->value;
}

struct probe {
	const struct ch_je *je;
	struct ch_je_tree tree;
	uint64_t *budget;
	uint64_t page; // one that the tables agree on
};

// How many of a table's first entries agree with the shape.
// NOLINTNEXTLINE(misc-no-recursion): there are at most three levels
static unsigned probe_table(struct probe *probe, unsigned level, uint64_t table)
{
	const struct ch_je_tree *tree = &probe->tree;
	if (!*probe->budget || !base_of_table(probe->je, tree, level, table))
		return 0;
	struct ch_scan scan = {.memory = probe->je->memory, .rest = table_range(tree, level, table)};
	unsigned agreeing = 0;
	uint64_t found = 0, end = scan.rest.end;
	for (unsigned tried = 0; tried < SAMPLES && ch_scan_next(&scan);) {
		uint64_t pointer = pointer_in(tree, level, &scan);
		if (!pointer)
			continue;
		if (++tried == SAMPLES)
			end = scan.address;
		unsigned weight = is_leaf(tree, level) ? ch_je_base_at(probe->je, pointer) != NULL
		                                       : probe_table(probe, level + 1, pointer);
		if (weight && is_leaf(tree, level))
			probe->page = ch_je_word(probe->je, pointer + CH_JE_RECORD_ADDRESS);
		if (weight && is_leaf(tree, level) &&
		    slot_of(tree, level, table, probe->page) != scan.address) {
			uint64_t size = ch_je_word(probe->je, pointer + CH_JE_RECORD_SIZE);
			probe->page += ((size >> tree->page_shift) - 1) << tree->page_shift;
		}
		if (weight && slot_of(tree, level, table, probe->page) == scan.address &&
		    ch_memory_segment(probe->je->memory, probe->page)) {
			agreeing += weight;
			found = probe->page;
		}
	}
	*probe->budget -= CH_MIN(*probe->budget, (end - table) / 8 + CH_JE_CACHE_LINE);
	probe->page = found;
	return agreeing;
}

static bool try_slot(struct ch_je *je, uint64_t slot, uint64_t table, uint64_t from,
                     uint64_t *budget)
{
	static const unsigned address_bits[] = {48, 57};
	const struct ch_range *data = ch_ranges_after(&je->data, slot);
	unsigned best = 0;
	for (size_t i = 0; i < CH_LENGTH(address_bits); i++) {
		for (unsigned shift = 12; shift <= 16 && best < SAMPLES; shift++) {
			struct probe probe = {
			    .je = je, .tree = make_shape(address_bits[i], shift), .budget = budget};
			unsigned agreeing = probe_table(&probe, 1, table);
			uint64_t root = probe.tree.root = slot - slot_of(&probe.tree, 0, 0, probe.page);
			if (agreeing > best && root <= slot && root >= CH_MAX(data->start, from) &&
			    table_range(&probe.tree, 0, root).end <= data->end) {
				best = agreeing;
				je->tree = probe.tree;
			}
		}
	}
	return best > 0;
}

bool ch_je_find_tree(struct ch_je *je, uint64_t from, uint64_t *budget)
{
	CH_FOR_EACH (range, &je->data) {
		struct ch_scan scan = {.memory = je->memory,
		                       .rest = {CH_MAX(range->start, from), range->end}};
		while (*budget && ch_scan_next(&scan)) {
			const struct ch_je_base *base = ch_je_base_at(je, scan.value);
			if (base && try_slot(je, scan.address, scan.value, from, budget)) {
				je->format = base->format;
				return true;
			}
		}
	}
	return false;
}

struct visit {
	struct ch_je *je;
	void (*visit)(void *context, struct ch_je_entry entry);
	void *context;
	uint64_t room; // tables cannot overlap, so they all fit into what the dump holds of the bases
};

static unsigned class_in(const struct ch_je *je, const struct ch_scan *scan)
{
	if (je->tree.entry_size == 8)
		return scan->value >> 48;
	return (uint32_t)ch_je_word(je, scan->address + 8) >> (je->format.is_5_3 ? 5 : 0);
}

// NOLINTNEXTLINE(misc-no-recursion): there are at most three levels
static void visit_table(struct visit *visit, unsigned level, uint64_t table, uint64_t first_page)
{
	struct ch_je *je = visit->je;
	const struct ch_je_tree *tree = &je->tree;
	struct ch_scan scan = {.memory = je->memory, .rest = table_range(tree, level, table)};
	unsigned shift = slot_shift(tree, level);
	while (ch_scan_next(&scan)) {
		uint64_t pointer = pointer_in(tree, level, &scan);
		if (!pointer)
			continue;
		uint64_t page = first_page + ((scan.address - table) / slot_size(tree, level) << shift);
		if (is_leaf(tree, level)) {
			visit->visit(visit->context,
			             (struct ch_je_entry){scan.address, page, pointer, class_in(je, &scan)});
			continue;
		}
		struct ch_je_base *base = base_of_table(je, tree, level + 1, pointer);
		uint64_t size = table_range(tree, level + 1, 0).end;
		if (base && size <= visit->room) {
			visit->room -= size;
			base->is_ours = true;
			visit_table(visit, level + 1, pointer, page);
			continue;
		}
		ch_ranges_add(&je->doubtful, page, page + ((uint64_t)1 << shift));
		ch_walk_report_structure(je->walk, scan.address,
		                         "the page tree has no table for the memory at %#" PRIx64
		                         "; the blocks there are left out",
		                         page);
	}
}

void ch_je_visit_tree(struct ch_je *je, void (*visit)(void *context, struct ch_je_entry entry),
                      void *context)
{
	struct visit state = {.je = je, .visit = visit, .context = context};
	uint64_t present = 0;
	CH_FOR_EACH (segment, &je->memory->segments)
		present += segment->present;
	CH_FOR_EACH (base, je->bases)
		state.room += base->used_end - base->range.start;
	state.room = CH_MIN(state.room, present + ((uint64_t)64 << 20));
	struct ch_range root = table_range(&je->tree, 0, je->tree.root);
	CH_PUSH(&je->walk->allocator.managed, root);
	visit_table(&state, 0, root.start, 0);
}
