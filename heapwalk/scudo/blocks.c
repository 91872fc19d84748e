// Turns the regions into blocks. A slot's header alone says whether it is live: a slot that was
// never used, or whose page was given back, has zeros there.
#include "heapwalk/scudo/state.h"

enum {
	RUN_SIZE = 16 << 10, // Scudo has no slabs, and gives back any page that is free
	TASK_RUNS = 256,
	BATCH_BYTES = 8, // offsets in a list of the quarantine
	BATCH_COUNT = 16,
	BATCH_BLOCKS = 24,
};

enum use {
	FREE,
	LIVE,
	QUARANTINED,
	OWN,
	DAMAGED,
	MISSING,
};

struct fault {
	uint64_t slot, header, found;
};

struct task {
	struct ch_scudo_region *region;
	unsigned class_id;
	struct ch_range extent;
	size_t next_cached;

	struct ch_stretch stretch;
	ch_heap_runs runs;
	CH_ARRAY(struct fault) faults;
	uint64_t taken, missing, overhead;
	bool has_excused;
};

struct listing {
	const struct ch_scudo *scudo;
	CH_ARRAY(struct task) tasks;
};

// Older releases mark the quarantine's own lists as allocated. Each counts the bytes that it stands
// for, and the last of its blocks is the last to leave.
static bool is_batch(const struct ch_scudo *scudo, uint64_t block)
{
	uint32_t count = ch_scudo_word(scudo, block + BATCH_COUNT);
	if (!count || BATCH_BLOCKS + 8 * (uint64_t)count > CH_SCUDO_BATCH)
		return false;
	uint64_t last = ch_scudo_word(scudo, block + BATCH_BLOCKS + 8 * (uint64_t)(count - 1));
	last &= ~scudo->key.tag;
	struct ch_scudo_header header;
	return ch_scudo_unpack(scudo, last, ch_scudo_word(scudo, last - CH_SCUDO_HEADER), &header) &&
	       header.state == CH_SCUDO_QUARANTINED &&
	       ch_scudo_word(scudo, block + BATCH_BYTES) >= CH_SCUDO_BATCH + header.size;
}

// `bytes` are those of the slot, or NULL if the dump does not hold them all.
static enum use read_slot(const struct ch_scudo *scudo, struct task *task, uint64_t slot,
                          const uint8_t *bytes, struct ch_range *block)
{
	uint64_t size = task->region->slot_size, word;
	if (bytes)
		word = ch_load(bytes, 8);
	else if (!ch_memory_word(scudo->memory, slot, &word))
		return MISSING;
	uint64_t offset = ch_scudo_offset(word, size);
	if (offset && !ch_memory_word(scudo->memory, slot + offset, &word))
		return MISSING;
	if (!word)
		return FREE;
	struct ch_scudo_header header;
	uint64_t start = slot + offset + CH_SCUDO_HEADER;
	if (!ch_scudo_unpack(scudo, start, word, &header) || header.class_id != task->class_id ||
	    header.offset != offset || header.size > slot + size - start) {
		if (ch_calls_may_hold(&scudo->calls, slot, offset + CH_SCUDO_HEADER + 1)) {
			task->has_excused = true;
			return FREE;
		}
		if (task->faults.count < CH_MOST_FINDINGS)
			CH_PUSH(&task->faults, (struct fault){slot, slot + offset, word});
		*block = (struct ch_range){start, slot + size};
		return DAMAGED;
	}
	// The one byte of an empty block may lie in the header of the next slot.
	*block = (struct ch_range){start, start + CH_MAX(header.size, 1)};
	if (header.state == CH_SCUDO_AVAILABLE)
		return FREE;
	if (header.size == CH_SCUDO_BATCH && is_batch(scudo, start))
		return OWN;
	return header.state == CH_SCUDO_ALLOCATED ? LIVE : QUARANTINED;
}

static bool is_cached(struct task *task, uint64_t slot)
{
	const uint64_t *cached = task->region->cached.items;
	size_t count = task->region->cached.count;
	while (task->next_cached < count && cached[task->next_cached] < slot)
		task->next_cached++;
	return task->next_cached < count && cached[task->next_cached] == slot;
}

static void list_run(const struct ch_scudo *scudo, struct task *task, struct ch_range extent)
{
	uint64_t size = task->region->slot_size;
	const uint8_t *bytes = ch_memory_bytes(scudo->memory, extent.start, extent.end - extent.start);
	struct ch_heap_run run = {
	    .extent = extent, .kind = CH_RUN_SLAB, .arena = CH_NO_ARENA, .size = size};
	for (uint64_t slot = extent.start; slot < extent.end; slot += size) {
		struct ch_range block = {0};
		enum use use =
		    read_slot(scudo, task, slot, bytes ? bytes + (slot - extent.start) : NULL, &block);
		task->missing += use == MISSING;
		task->taken += use != FREE;
		if (use == LIVE ||
		    (use == DAMAGED && scudo->walk->keeps_doubtful && block.start < block.end)) {
			ch_blocks_add(&task->stretch.live, block.start, block.end - block.start);
			ch_tally_add(&run.live, (struct ch_tally){1, block.end - block.start});
		} else if (use == FREE || use == QUARANTINED) {
			ch_blocks_add(&task->stretch.free, slot + CH_SCUDO_HEADER, size - CH_SCUDO_HEADER);
			ch_tally_add(use == QUARANTINED || is_cached(task, slot) ? &run.cached : &run.free,
			             (struct ch_tally){1, size - CH_SCUDO_HEADER});
		}
	}
	uint64_t counted = run.live.bytes + run.cached.bytes + run.free.bytes;
	task->overhead += extent.end - extent.start - counted;
	CH_PUSH(&task->runs, run);
}

static uint64_t run_size(uint64_t slot_size)
{
	return CH_MAX(RUN_SIZE / slot_size, 1) * slot_size;
}

static void run_task(void *context, size_t index)
{
	struct listing *listing = context;
	struct task task = listing->tasks.items[index];
	uint64_t step = run_size(task.region->slot_size);
	// A dump may claim far more than it holds.
	const struct ch_segment *mapping = ch_memory_segment(listing->scudo->memory, task.extent.start);
	task.missing = !mapping || (task.extent.start >= mapping->start + mapping->present &&
	                            task.extent.end <= mapping->end);
	uint64_t end = task.missing ? 0 : task.extent.end;
	for (uint64_t at = task.extent.start; at < end; at += step)
		list_run(listing->scudo, &task, (struct ch_range){at, CH_MIN(at + step, task.extent.end)});
	listing->tasks.items[index] = task;
}

static void report(struct ch_scudo *scudo, const struct task *task, const struct fault *fault)
{
	ch_walk_report(scudo->walk,
	               (struct ch_finding){.kind = CH_DAMAGE_HEADER,
	                                   .address = fault->header,
	                                   .expected = "a header with its checksum",
	                                   .found = fault->found,
	                                   .block = {fault->header + CH_SCUDO_HEADER,
	                                             fault->slot + task->region->slot_size}},
	               "the header of a block is overwritten; it cannot be told whether that block is "
	               "live");
}

static void finish_task(struct ch_scudo *scudo, struct task *task)
{
	struct ch_walk *walk = scudo->walk;
	struct ch_scudo_region *region = task->region;
	if (task->missing && !region->is_unsure)
		ch_walk_warn(walk, CH_WARNING_MISSING_MEMORY,
		             "the dump lacks some of the region at %#" PRIx64
		             "; the blocks there are left out",
		             region->start);
	// A damaged header may be that of a free slot.
	region->is_unsure |= task->missing || task->faults.count;
	region->taken += task->taken;
	scudo->calls.is_seen |= task->has_excused;
	walk->allocator.overhead += task->overhead;
	CH_PUSH(&walk->stretches, task->stretch);
	CH_FOR_EACH (run, &task->runs)
		CH_PUSH(&walk->allocator.runs, *run);
	CH_FOR_EACH (fault, &task->faults)
		report(scudo, task, fault);
	CH_ARRAY_RELEASE(&task->runs);
	CH_ARRAY_RELEASE(&task->faults);
}

// What is mapped but not yet cut into slots.
static void list_spare(struct ch_scudo *scudo, const struct ch_scudo_region *region)
{
	uint64_t start = region->start + region->carved + CH_SCUDO_HEADER;
	uint64_t end = region->start + region->mapped;
	if (start >= end)
		return;
	struct ch_stretch stretch = {0};
	ch_blocks_add(&stretch.free, start, end - start);
	CH_PUSH(&scudo->walk->stretches, stretch);
	scudo->walk->allocator.overhead += CH_SCUDO_HEADER;
	CH_PUSH(&scudo->walk->allocator.runs, (struct ch_heap_run){.extent = {start, end},
	                                                           .kind = CH_RUN_SPARE,
	                                                           .arena = CH_NO_ARENA,
	                                                           .free = {1, end - start},
	                                                           .returned = end - start});
}

void ch_scudo_list_regions(struct ch_scudo *scudo)
{
	struct ch_walk *walk = scudo->walk;
	struct listing listing = {.scudo = scudo};
	for (unsigned class_id = 0; class_id < CH_SCUDO_CLASSES; class_id++) {
		struct ch_scudo_region *region = &scudo->regions[class_id];
		if (region->is_unsure && !region->start)
			ch_walk_report_structure(walk, region->record,
			                         "the record of the region of class %u, at %#" PRIx64
			                         ", does not fit the mappings; its blocks are left out",
			                         class_id, region->record);
		ch_ranges_add(&walk->allocator.managed, region->start, region->start + region->mapped);
		if (!class_id || !region->mapped) {
			walk->allocator.overhead += region->mapped;
			continue;
		}
		list_spare(scudo, region);
		uint64_t step = TASK_RUNS * run_size(region->slot_size);
		uint64_t end = region->start + region->carved;
		for (uint64_t at = region->start; at < end; at += step) {
			CH_PUSH(&listing.tasks, (struct task){.region = region,
			                                      .class_id = class_id,
			                                      .extent = {at, CH_MIN(at + step, end)}});
		}
	}
	ch_walk_in_parallel(walk, listing.tasks.count, run_task, &listing);
	CH_FOR_EACH (task, &listing.tasks)
		finish_task(scudo, task);
	CH_ARRAY_RELEASE(&listing.tasks);
}
