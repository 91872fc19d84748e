// The secondary allocator maps each large block by itself, between two guards. It links those in
// use through a record before their header, and keeps a few freed ones in an array.
#include "heapwalk/scudo/state.h"

enum {
	PREVIOUS = 0, // offsets in the record
	NEXT = 8,
	COMMITTED = 16, // a start and a size
	MAPPED = 32,    // likewise, with the guards
	LEAST_RECORD = 48,
	MOST_RECORD = 64,
	STATS_BYTES = 16, // in the statistics, after their links
	MOST_GUARD = 64 << 10,
	MOST_ALIGNMENT = 1 << 30,
	MOST_SAMPLES = 8,
};

static const uint64_t UNTAGGED = ((uint64_t)1 << 56) - 1;

// The list is its length and its two ends. After it come the bytes ever allocated and freed, one or
// two other sums, the numbers of allocations and frees, and the statistics.
void ch_scudo_find_large_list(struct ch_scudo *scudo)
{
	uint64_t stats = scudo->secondary_stats, counts = ch_scudo_word(scudo, stats - 8);
	unsigned most = 1;
	for (uint64_t list = stats - 56; stats && list >= stats - 64; list -= 8) {
		uint64_t first = ch_scudo_word(scudo, list + 8) & UNTAGGED;
		uint64_t last = ch_scudo_word(scudo, list + 16) & UNTAGGED;
		unsigned votes = (ch_scudo_word(scudo, list) == (uint32_t)(counts - (counts >> 32))) +
		                 (ch_scudo_word(scudo, list + 24) - ch_scudo_word(scudo, list + 32) ==
		                  ch_scudo_word(scudo, stats + STATS_BYTES)) +
		                 (first ? !ch_scudo_word(scudo, first + PREVIOUS) : !last) +
		                 (last ? !ch_scudo_word(scudo, last + NEXT) : !first);
		if (votes > most) {
			most = votes;
			scudo->large_list = list;
		}
	}
}

static bool read_pages(const struct ch_scudo *scudo, uint64_t address, struct ch_range *ret)
{
	uint64_t start = ch_scudo_word(scudo, address), size = ch_scudo_word(scudo, address + 8);
	*ret = (struct ch_range){start, start + size};
	return start && size && (start | size) % CH_SCUDO_PAGE == 0 && !((start | size) >> 56);
}

static bool read_extent(const struct ch_scudo *scudo, uint64_t committed, uint64_t mapped,
                        struct ch_range *ret)
{
	struct ch_range whole;
	if (!read_pages(scudo, committed, ret) || !read_pages(scudo, mapped, &whole) ||
	    ret->start - whole.start > MOST_ALIGNMENT || whole.end - ret->end > MOST_GUARD)
		return false;
	return scudo->walk->process->lacks_mappings || (ch_memory_segment(scudo->memory, ret->start) &&
	                                                ch_memory_segment(scudo->memory, ret->end - 1));
}

static bool read_record(const struct ch_scudo *scudo, uint64_t record, struct ch_range *extent)
{
	return read_extent(scudo, record + COMMITTED, record + MAPPED, extent) &&
	       record >= extent->start && record + LEAST_RECORD + CH_SCUDO_HEADER <= extent->end;
}

// An empty member made the record longer until LLVM 15. Only the checksum tells which it is.
void ch_scudo_sample_large(const struct ch_scudo *scudo, ch_scudo_samples *samples)
{
	uint64_t record = scudo->large_list ? ch_scudo_word(scudo, scudo->large_list + 8) : 0;
	struct ch_range extent;
	for (unsigned i = 0; i < MOST_SAMPLES && read_record(scudo, record &= UNTAGGED, &extent); i++) {
		uint64_t header = record + LEAST_RECORD;
		if (!(ch_scudo_word(scudo, header) >> 8 & 3))
			header = record + MOST_RECORD;
		CH_PUSH(samples,
		        (struct ch_scudo_sample){header + CH_SCUDO_HEADER, ch_scudo_word(scudo, header)});
		record = ch_scudo_word(scudo, record + NEXT);
	}
}

static void add_run(struct ch_scudo *scudo, struct ch_range extent, struct ch_range block,
                    bool is_live)
{
	struct ch_allocator *allocator = &scudo->walk->allocator;
	struct ch_tally tally = {1, block.end - block.start};
	struct ch_stretch stretch = {0};
	struct ch_heap_run run = {.extent = extent, .kind = CH_RUN_LARGE, .arena = CH_NO_ARENA};
	ch_blocks_add(is_live ? &stretch.live : &stretch.free, block.start, tally.bytes);
	*(is_live ? &run.live : &run.cached) = tally;
	CH_PUSH(&scudo->walk->stretches, stretch);
	CH_PUSH(&allocator->runs, run);
	CH_PUSH(&allocator->managed, extent);
	allocator->overhead +=
	    extent.end - extent.start - CH_MIN(tally.bytes, extent.end - extent.start);
}

static void list_block(struct ch_scudo *scudo, uint64_t record, struct ch_range extent)
{
	for (uint64_t size = LEAST_RECORD; size <= MOST_RECORD; size += CH_SCUDO_HEADER) {
		uint64_t start = record + size + CH_SCUDO_HEADER;
		struct ch_scudo_header header;
		if (!ch_scudo_unpack(scudo, start, ch_scudo_word(scudo, record + size), &header) ||
		    header.class_id || header.offset || start + header.size > extent.end)
			continue;
		struct ch_range block = {start, CH_MAX(extent.end - header.size, start + 1)};
		// A block is on the list for a little longer than it is allocated, at either end.
		scudo->calls.is_seen |= header.state == CH_SCUDO_AVAILABLE;
		add_run(scudo, extent, block, header.state == CH_SCUDO_ALLOCATED);
		return;
	}
	CH_PUSH(&scudo->walk->allocator.managed, extent);
	if (ch_calls_excuse(&scudo->calls, extent.start, record + MOST_RECORD + 24 - extent.start))
		return;
	if (ch_walk_is_missing(scudo->walk, record + MOST_RECORD))
		ch_walk_warn(scudo->walk, CH_WARNING_MISSING_MEMORY,
		             "the dump lacks the large block at %#" PRIx64, extent.start);
	else
		ch_walk_report(scudo->walk,
		               (struct ch_finding){.kind = CH_DAMAGE_HEADER, .address = record},
		               "the header of the large block in the mapping at %#" PRIx64
		               " is overwritten; it is left out",
		               extent.start);
}

// Returns 0 at the end of the list or at a record that is listed, or else where it breaks off.
static uint64_t follow(struct ch_scudo *scudo, uint64_t record, unsigned link, struct ch_map *seen)
{
	while ((record &= UNTAGGED)) {
		struct ch_range extent;
		if (!read_record(scudo, record, &extent))
			return record;
		if (!ch_map_add(seen, extent.start))
			break;
		list_block(scudo, record, extent);
		record = ch_scudo_word(scudo, record + link);
	}
	return 0;
}

// An entry has the committed pages, and then the mapping, before or after the start of the block.
static void list_cache(struct ch_scudo *scudo, struct ch_map *seen)
{
	uint64_t start = scudo->table + (CH_SCUDO_CLASSES - 1) * scudo->stride + 128;
	for (uint64_t at = start; at < scudo->large_list; at += 8) {
		struct ch_range extent;
		if (!read_extent(scudo, at, at + 16, &extent) && !read_extent(scudo, at, at + 24, &extent))
			continue;
		if (ch_map_add(seen, extent.start))
			add_run(scudo, extent, extent, false);
		at += 32;
	}
}

void ch_scudo_list_large(struct ch_scudo *scudo)
{
	uint64_t list = scudo->large_list;
	if (!list) {
		ch_walk_warn_unreadable(scudo->walk, "the list of large blocks is lost; they are left out");
		return;
	}
	CH_AUTO_MAP seen = {0};
	uint64_t broken = follow(scudo, ch_scudo_word(scudo, list + 8), NEXT, &seen);
	follow(scudo, ch_scudo_word(scudo, list + 16), PREVIOUS, &seen);
	uint64_t length = ch_scudo_word(scudo, list);
	bool is_changing = !broken && length + 1 - seen.count <= 2 && scudo->calls.threads.count;
	if (length != seen.count && is_changing)
		scudo->calls.is_seen = true;
	else if (length != seen.count || broken)
		ch_walk_report_structure(scudo->walk, broken ? broken : list,
		                         "the list of large blocks breaks off at %#" PRIx64
		                         "; %zu of its %" PRIu64 " blocks are listed",
		                         broken ? broken : list, seen.count, length);
	list_cache(scudo, &seen);
}
