// The primary allocator reserves a region of one size for each class, and starts each after a
// random guard. The records of the regions are an array by class. Their members move between
// releases, so each is the column that agrees with the mappings or with the headers.
#include "heapwalk/scudo/state.h"

enum {
	LEAST_STRIDE = 128,
	MOST_STRIDE = 512,
	TESTED_REGIONS = 24, // fewer than any configuration has
	MOST_STRAYS = 2,     // of those, that may be damaged
	MOST_REGIONS = 64,
	MOST_GUARD = 17 * (64 << 10), // a region starts up to 16 pages late
	LEAST_REGION_SHIFT = 28,
	MOST_REGION_SHIFT = 32,
	LEAST_GROWTH = 64 << 10, // a region is mapped in multiples of this
	SAMPLED_SLOTS = 2048,    // a region hands out its first slots in a random order
	REGION_SAMPLES = 8,
	MOST_IN_TRANSIT = 256, // slots that one call moves
};

// Steps of 32 bytes, and from 256 four classes to each doubling.
uint64_t ch_scudo_class_size(unsigned class_id)
{
	if (class_id <= 8)
		return (uint64_t)32 * class_id;
	uint64_t power = (uint64_t)256 << (class_id - 8) / 4;
	return power + power / 4 * (class_id % 4);
}

static bool is_column(const struct ch_scudo *scudo, uint64_t address, uint64_t stride,
                      unsigned shift)
{
	uint64_t size = (uint64_t)1 << shift, first = ch_scudo_word(scudo, address);
	uint8_t seen[2 * MOST_REGIONS] = {0};
	for (uint64_t i = 0, strays = 0; i < TESTED_REGIONS; i++) {
		uint64_t start = ch_scudo_word(scudo, address + i * stride);
		uint64_t distance = start - first + MOST_REGIONS * size + MOST_GUARD;
		if ((start % CH_SCUDO_PAGE || distance >> shift >= CH_LENGTH(seen) ||
		     distance % size > 2 * (uint64_t)MOST_GUARD || seen[distance >> shift]++) &&
		    ++strays > MOST_STRAYS)
			return false;
	}
	return true;
}

// What is_column asks of the first few records, whatever the size of a region. Few words pass.
static bool may_be_column(const struct ch_scudo *scudo, uint64_t address, uint64_t stride)
{
	uint64_t first = ch_scudo_word(scudo, address);
	uint64_t reach = ((uint64_t)MOST_REGIONS << MOST_REGION_SHIFT) + MOST_GUARD;
	for (uint64_t i = 1; i <= MOST_STRAYS + 1; i++) {
		uint64_t start = ch_scudo_word(scudo, address + i * stride);
		if (start % CH_SCUDO_PAGE == 0 && start - first + reach < 2 * reach)
			return true;
	}
	return false;
}

bool ch_scudo_is_table(struct ch_scudo *scudo, uint64_t address)
{
	const struct ch_segment *guard =
	    ch_memory_segment(scudo->memory, ch_scudo_word(scudo, address) - 1);
	if (guard && guard->access)
		return false;
	for (uint64_t stride = LEAST_STRIDE; stride <= MOST_STRIDE; stride += 64) {
		if (!may_be_column(scudo, address, stride))
			continue;
		for (unsigned shift = LEAST_REGION_SHIFT; shift <= MOST_REGION_SHIFT; shift++) {
			if (!is_column(scudo, address, stride, shift))
				continue;
			scudo->table = address;
			scudo->stride = stride;
			return true;
		}
	}
	return false;
}

static bool is_writable(const struct ch_scudo *scudo, uint64_t address)
{
	const struct ch_segment *mapping = ch_memory_segment(scudo->memory, address);
	return mapping && mapping->access & CH_WRITE;
}

// The bytes that are mapped, and those that have been cut into slots, follow each other.
static bool read_sizes(const struct ch_scudo *scudo, unsigned class_id, uint64_t offset,
                       struct ch_scudo_region *ret)
{
	ret->record = scudo->table + class_id * scudo->stride;
	ret->slot_size = ch_scudo_class_size(class_id);
	ret->start = ch_scudo_word(scudo, ret->record);
	ret->mapped = ch_scudo_word(scudo, ret->record + offset);
	ret->carved = ch_scudo_word(scudo, ret->record + offset + 8);
	if (ret->start % CH_SCUDO_PAGE || ret->start >> 56 || ret->mapped % LEAST_GROWTH ||
	    ret->mapped >> MOST_REGION_SHIFT || ret->carved > ret->mapped ||
	    (class_id && ret->carved % ret->slot_size))
		return false;
	if (!ret->mapped)
		return !is_writable(scudo, ret->start) ||
		       ch_calls_may_hold(&scudo->calls, ret->record - 64, scudo->stride);
	return scudo->walk->process->lacks_mappings ||
	       (is_writable(scudo, ret->start) && is_writable(scudo, ret->start + ret->mapped - 1));
}

static bool overlaps_earlier(const struct ch_scudo *scudo, const struct ch_scudo_region *region)
{
	for (const struct ch_scudo_region *other = scudo->regions; other < region; other++)
		if (other->start < region->start + region->mapped &&
		    region->start < other->start + other->mapped)
			return true;
	return false;
}

bool ch_scudo_read_table(struct ch_scudo *scudo)
{
	uint64_t best = 0;
	unsigned most = 0, best_sound = 0;
	for (uint64_t offset = 8; offset + 16 <= scudo->stride; offset += 8) {
		unsigned sound = 0, used = 0;
		for (unsigned class_id = 0; class_id < CH_SCUDO_CLASSES; class_id++) {
			struct ch_scudo_region region;
			bool is_sound = read_sizes(scudo, class_id, offset, &region);
			sound += is_sound;
			used += is_sound && region.carved;
		}
		if (sound + used > most) {
			most = sound + used;
			best_sound = sound;
			best = offset;
		}
	}
	if (best_sound + MOST_STRAYS < CH_SCUDO_CLASSES)
		return false;
	for (unsigned class_id = 0; class_id < CH_SCUDO_CLASSES; class_id++) {
		struct ch_scudo_region *region = &scudo->regions[class_id];
		if (!read_sizes(scudo, class_id, best, region) || overlaps_earlier(scudo, region))
			*region = (struct ch_scudo_region){
			    .record = region->record, .slot_size = region->slot_size, .is_unsure = true};
	}
	return true;
}

// The first header in a region tells its class. It lies at the start of a slot, or after a marker.
static unsigned class_of_mapping(const struct ch_scudo *scudo, const struct ch_segment *mapping)
{
	struct ch_scan scan = {.memory = scudo->memory,
	                       .rest = {mapping->start, mapping->start + mapping->present}};
	if (!ch_scan_next(&scan))
		return 0;
	uint64_t offset = ch_scudo_offset(scan.value, ch_scudo_class_size(CH_SCUDO_CLASSES - 1));
	unsigned class_id = ch_scudo_word(scudo, scan.address + offset) & 0xff;
	bool is_header = class_id && class_id < CH_SCUDO_CLASSES &&
	                 (scan.address - mapping->start) % ch_scudo_class_size(class_id) == 0 &&
	                 ch_scudo_word(scudo, scan.address + offset) >> 48;
	return is_header ? class_id : 0;
}

bool ch_scudo_salvage_regions(struct ch_scudo *scudo)
{
	bool found = false;
	const struct ch_segment *mappings = scudo->memory->segments.items;
	for (size_t i = 1; i + 1 < scudo->memory->segments.count; i++) {
		const struct ch_segment *mapping = &mappings[i], *before = mapping - 1, *rest = mapping + 1;
		uint64_t size = mapping->end - mapping->start;
		if (mapping->path || before->access || before->end != mapping->start || rest->access ||
		    rest->start != mapping->end || size % LEAST_GROWTH ||
		    !((rest->end - mapping->start) >> (MOST_REGION_SHIFT - 1)))
			continue;
		unsigned class_id = class_of_mapping(scudo, mapping);
		if (!class_id || scudo->regions[class_id].start)
			continue;
		uint64_t slot_size = ch_scudo_class_size(class_id);
		scudo->regions[class_id] = (struct ch_scudo_region){.start = mapping->start,
		                                                    .mapped = size,
		                                                    .carved = size - size % slot_size,
		                                                    .slot_size = slot_size};
		found = true;
	}
	return found;
}

void ch_scudo_sample_regions(const struct ch_scudo *scudo, ch_scudo_samples *samples)
{
	for (unsigned class_id = 1; class_id < CH_SCUDO_CLASSES; class_id++) {
		const struct ch_scudo_region *region = &scudo->regions[class_id];
		uint64_t size = region->slot_size, end = CH_MIN(region->carved, SAMPLED_SLOTS * size);
		size_t enough = samples->count + REGION_SAMPLES;
		for (uint64_t at = 0; at < end && samples->count < enough; at += size) {
			uint64_t slot = region->start + at;
			uint64_t header = slot + ch_scudo_offset(ch_scudo_word(scudo, slot), size);
			uint64_t word = ch_scudo_word(scudo, header);
			if (word && word != UINT64_MAX)
				CH_PUSH(samples, (struct ch_scudo_sample){header + CH_SCUDO_HEADER, word});
		}
	}
}

// How many more slots the region has handed out than the headers and the caches account for. Its
// counts of slots popped and pushed follow each other.
static int64_t surplus(const struct ch_scudo *scudo, const struct ch_scudo_region *region,
                       uint64_t offset)
{
	return (int64_t)(ch_scudo_word(scudo, region->record + offset) -
	                 ch_scudo_word(scudo, region->record + offset + 8) - region->taken -
	                 region->cached.count);
}

static uint64_t find_counts(const struct ch_scudo *scudo)
{
	uint64_t best = 0;
	unsigned most = 0;
	for (uint64_t offset = 8; offset + 16 <= scudo->stride; offset += 8) {
		unsigned votes = 0;
		for (unsigned class_id = 1; class_id < CH_SCUDO_CLASSES; class_id++) {
			const struct ch_scudo_region *region = &scudo->regions[class_id];
			int64_t more = surplus(scudo, region, offset);
			if (region->carved && ch_scudo_word(scudo, region->record + offset))
				votes += !more + (more >= -MOST_IN_TRANSIT && more <= MOST_IN_TRANSIT);
		}
		if (votes > most) {
			most = votes;
			best = offset;
		}
	}
	return best;
}

// Threads that may be between a free list and a header. A fork leaves the caches of the other
// threads as they were, with no thread to show for it.
static int64_t count_calls(const struct ch_scudo *scudo)
{
	const struct ch_calls *calls = &scudo->calls;
	bool is_held = ch_calls_may_hold(calls, scudo->self.start, scudo->self.end - scudo->self.start);
	size_t threads = scudo->walk->process->threads.count, count = calls->has_unknown_thread;
	CH_FOR_EACH (call, &calls->threads)
		count += is_held || !call->thread->is_in_system_call;
	return (int64_t)(count + scudo->cache_count - CH_MIN(scudo->cache_count, threads + 1));
}

// A header that is wiped out looks like that of a slot that was never used, so only this shows it.
void ch_scudo_check_counts(struct ch_scudo *scudo)
{
	uint64_t offset = scudo->has_all_caches ? find_counts(scudo) : 0;
	int64_t excused = MOST_IN_TRANSIT * count_calls(scudo);
	for (unsigned class_id = 1; offset && class_id < CH_SCUDO_CLASSES; class_id++) {
		const struct ch_scudo_region *region = &scudo->regions[class_id];
		int64_t more = region->is_unsure ? 0 : surplus(scudo, region, offset);
		if (more >= -excused && more <= excused)
			scudo->calls.is_seen |= more != 0;
		else
			ch_walk_report_structure(scudo->walk, region->record,
			                         "the region at %#" PRIx64 " has handed out %" PRIu64
			                         " slots of %" PRIu64
			                         " bytes, but headers and caches show %" PRIu64
			                         "; a block whose header is wiped out counts as free",
			                         region->start, region->taken + region->cached.count + more,
			                         region->slot_size, region->taken + region->cached.count);
	}
}
