#include "src/engine/pools/carve.h"

#include "base/sort.h"

enum {
	NEAR = 1024,     // the most that an object of no known size is taken to have, tables aside
	LEAST_SIZE = 64, // of such an object, when the next is not near
	LOWEST_ADDRESS = 4096,
	LONGEST_ROW = 8, // words of a table, among which one is a pointer
};

// The targets that lie in one slab.
struct targets {
	const struct ch_pool_target *first, *end;
};

void ch_add_suspects(struct ch_pieces *pieces, const struct ch_pool_evidence *evidence)
{
	CH_FOR_EACH (slab, &evidence->suspects)
		CH_PUSH(&pieces->slabs, *slab);
	ch_sort_by_key(pieces->slabs.items, pieces->slabs.count, sizeof(struct ch_cut_slab),
	               offsetof(struct ch_cut_slab, extent.start));
}

static bool is_better(struct ch_pool_target a, struct ch_pool_target b)
{
	bool are_sized = a.kind <= CH_EXTENT_AT_LEAST && b.kind <= CH_EXTENT_AT_LEAST;
	return (are_sized || a.kind == b.kind) && a.size != b.size ? a.size > b.size : a.kind < b.kind;
}

static void keep_best_targets(struct ch_pool_evidence *evidence)
{
	struct ch_pool_target *all = evidence->targets.items;
	ch_sort_by_key(all, evidence->targets.count, sizeof(*all),
	               offsetof(struct ch_pool_target, address));
	size_t kept = 0;
	CH_FOR_EACH (target, &evidence->targets) {
		if (!kept || all[kept - 1].address != target->address)
			all[kept++] = *target;
		else if (is_better(*target, all[kept - 1]))
			all[kept - 1] = *target;
	}
	evidence->targets.count = kept;
}

// A `char *` or an untyped word is as often lent from a buffer as it is carved from a pool.
static size_t count_proofs(const struct ch_cut_slab *slab, struct targets targets)
{
	if (slab->is_dense)
		return targets.end - targets.first;
	size_t count = 0;
	uint64_t covered = 0;
	for (const struct ch_pool_target *target = targets.first; target < targets.end; target++) {
		if (target->address < covered || target->kind == CH_EXTENT_TEXT ||
		    target->kind == CH_EXTENT_WORD)
			continue;
		covered = target->address + target->size;
		count++;
	}
	return count;
}

// Where the pointers at the start of the range end, with the nulls and the few numbers between
// them.
static uint64_t end_of_table(const struct ch_memory *memory, struct ch_range range)
{
	uint64_t end = range.start, value;
	for (uint64_t at = range.start, numbers = 0;
	     at < range.end && numbers < LONGEST_ROW && ch_memory_word(memory, at, &value);
	     at += memory->word_size) {
		bool is_pointer = value >= LOWEST_ADDRESS && ch_memory_segment(memory, value);
		numbers = is_pointer ? 0 : numbers + (value != 0);
		end = is_pointer ? at + memory->word_size : end;
	}
	return end;
}

static bool is_zeros(const struct ch_memory *memory, struct ch_range range)
{
	for (struct ch_run run; ch_memory_next_run(memory, &range, &run);) {
		if (run.bytes[0] || memcmp(run.bytes, run.bytes + 1, run.size - 1) != 0)
			return false;
	}
	return true;
}

struct carver {
	const struct ch_memory *memory;
	struct ch_map gaps; // how often each long distance follows a target of no known size
	struct ch_blocks *objects;
};

static void count_gaps(struct carver *carver, struct targets targets)
{
	for (const struct ch_pool_target *each = targets.first; each && each + 1 < targets.end;
	     each++) {
		if (each->kind >= CH_EXTENT_OPAQUE && each[1].address - each->address > NEAR)
			ch_map_at(&carver->gaps, each[1].address - each->address)->number++;
	}
}

// Where the object of the first target ends. That is its start, if it is none.
static uint64_t end_of_object(const struct carver *carver, const struct ch_cut_slab *slab,
                              struct targets targets)
{
	const struct ch_memory *memory = carver->memory;
	struct ch_pool_target target = *targets.first;
	uint64_t least = target.address + target.size + -(uint64_t)target.size % memory->word_size;
	least = CH_MIN(least, slab->unlisted.end);
	if (target.kind == CH_EXTENT_TYPED)
		return least;
	const struct ch_pool_target *next = targets.first + 1;
	// Text is taken to run on into a struct only if its end has been written over.
	while (next < targets.end && next->address < least &&
	       (target.kind != CH_EXTENT_TEXT || next->kind > CH_EXTENT_AT_LEAST))
		next++;
	struct ch_range room = {target.address,
	                        next < targets.end ? next->address : slab->unlisted.end};
	if (target.kind == CH_EXTENT_TEXT)
		return CH_MIN(least, room.end);
	// This is where the pool will go on.
	if (target.kind == CH_EXTENT_WORD && slab->is_inferred &&
	    (next == targets.end || room.end - room.start > NEAR) && is_zeros(memory, room))
		return room.start;
	// Stale words would not come at one distance so often.
	if (room.end - least <= NEAR ||
	    ch_map_get(&carver->gaps, room.end - room.start).number >= CH_POOL_OBJECTS)
		return room.end;
	return CH_MAX(end_of_table(memory, (struct ch_range){least, room.end}),
	              CH_MAX(least, room.start + LEAST_SIZE));
}

static void carve_slab(const struct carver *carver, const struct ch_cut_slab *slab,
                       struct targets targets)
{
	struct ch_blocks *objects = carver->objects;
	for (uint64_t covered = 0; targets.first < targets.end; targets.first++) {
		uint64_t start = targets.first->address;
		// Strings that are packed share words.
		if (start < covered && targets.first->kind == CH_EXTENT_TEXT &&
		    start + carver->memory->word_size == covered && start + targets.first->size > covered) {
			start = objects->address[--objects->count];
			covered = end_of_object(carver, slab, targets);
			ch_blocks_add(objects, start, covered - start);
		} else if (start >= covered) {
			covered = end_of_object(carver, slab, targets);
			if (covered > start)
				ch_blocks_add(objects, start, covered - start);
		}
	}
}

static void list_slots(const struct ch_cut_slab *slab, const struct ch_map *free_slots,
                       struct ch_blocks *objects)
{
	for (uint64_t at = slab->unlisted.start; slab->unlisted.end - at >= slab->slot_size;
	     at += slab->slot_size) {
		if (!ch_map_get(free_slots, at).number)
			ch_blocks_add(objects, at, slab->slot_size);
	}
}

static struct targets targets_in(const struct ch_pool_evidence *evidence,
                                 const struct ch_cut_slab *slab, size_t *next)
{
	const struct ch_pool_target *all = evidence->targets.items;
	if (!all)
		return (struct targets){0};
	struct targets targets = {all + *next, NULL};
	while (*next < evidence->targets.count && all[*next].address < slab->extent.end)
		++*next;
	targets.end = all + *next;
	return targets;
}

static uint64_t likeness(const struct ch_cut_slab *slab)
{
	return slab->extent.end - slab->extent.start;
}

void ch_carve_objects(struct ch_pieces *pieces, const struct ch_memory *memory,
                      struct ch_pool_evidence *evidence, const struct ch_map *free_slots,
                      struct ch_blocks *objects)
{
	keep_best_targets(evidence);
	// A pool's latest slab may have few objects, but is like the others.
	CH_AUTO_MAP proved = {0};
	struct carver carver = {.memory = memory, .objects = objects};
	size_t next = 0, kept = 0;
	CH_FOR_EACH (slab, &pieces->slabs) {
		struct targets targets = targets_in(evidence, slab, &next);
		count_gaps(&carver, targets);
		if (count_proofs(slab, targets) >= CH_POOL_OBJECTS && slab->is_inferred)
			ch_map_add(&proved, likeness(slab));
	}
	next = 0;
	CH_FOR_EACH (slab, &pieces->slabs) {
		struct targets targets = targets_in(evidence, slab, &next);
		if (slab->is_inferred && !slab->is_described &&
		    !(count_proofs(slab, targets) && ch_map_get(&proved, likeness(slab)).number))
			continue;
		if (slab->slot_size)
			list_slots(slab, free_slots, objects);
		else
			carve_slab(&carver, slab, targets);
		pieces->slabs.items[kept++] = *slab;
	}
	pieces->slabs.count = kept;
	ch_map_release(&carver.gaps);
}
