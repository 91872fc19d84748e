// A segment is aligned to its size, so every aligned address of the dump is tried for one. This
// also finds those that ended threads abandoned, to which no heap leads.
//
// Its header ends with a record for each slice. The first slice of a span holds the span's length,
// and the spans tile the segment. The first span is the header itself, which is what tells the
// layouts apart.
#include "heapwalk/mimalloc/state.h"

enum {
	MOST_BUILDS = 64,
	MOST_HEADER_SLICES = 4,
};

static const struct ch_mi_segment_layout segment_layouts[] = {
    // size, commit_mask, commit_bits, used, cookie, slice_count, entries, slices
    {32 << 20, 120, 512, 216, 224, 248, 272, 288},  // from 2.1.8
    {32 << 20, 112, 512, 208, 216, 224, 248, 264},  // from 2.0.9
    {64 << 20, 152, 1024, 312, 320, 328, 360, 368}, // from 2.0.3
    {8 << 20, 32, 64, 72, 80, 88, 120, 128},
};

// A shorter record comes first: where it would have a length, the longer one has a null pointer.
static const struct ch_mi_page_layout page_layouts[] = {
    // size, local_free, used, used_size, block_size, block_size_size, start, keys, thread_free
    {96, 24, 32, 2, 40, 8, 48, 0, 56}, // from 2.1.4
    {112, 24, 32, 2, 40, 8, 48, 56, 72},
    {80, 32, 24, 4, 28, 4, 0, 0, 40},
    {96, 32, 24, 4, 28, 4, 0, 40, 56},
};

struct header {
	uint64_t address;
	struct ch_mi_build build;
	uint64_t slices, own_slices, entries, used;
};

static uint64_t record_of(const struct header *header, uint64_t slice)
{
	return header->address + header->build.segment->slices + slice * header->build.page->size;
}

// Its length and its distance from the start of its span share a word, so a span's first slice
// reads as just the length.
static uint64_t span_length(const struct ch_mi *mi, const struct header *header, uint64_t slice)
{
	uint64_t length = ch_mi_word(mi, record_of(header, slice));
	return length <= header->slices - slice ? length : 0;
}

static uint64_t block_size(const struct ch_mi *mi, const struct header *header, uint64_t slice)
{
	const struct ch_mi_page_layout *layout = header->build.page;
	return ch_mi_load(mi, record_of(header, slice) + layout->block_size, layout->block_size_size);
}

static bool read_counts(const struct ch_mi *mi, const struct ch_mi_segment_layout *layout,
                        struct header *header)
{
	uint64_t at = header->address, ordinary = layout->size / CH_MI_SLICE;
	header->build.segment = layout;
	header->build.secret = ch_mi_word(mi, at + layout->cookie) ^ at;
	header->used = ch_mi_word(mi, at + layout->used);
	header->slices = ch_mi_word(mi, at + layout->slice_count);
	header->own_slices = ch_mi_word(mi, at + layout->slice_count + 8);
	header->entries = ch_mi_word(mi, at + layout->entries);
	uint64_t is_huge = ch_mi_load(mi, at + layout->slice_count + 16, 4);
	// A secure build keeps the last slice as a guard.
	return at % layout->size == 0 && is_huge <= 1 && header->slices <= UINT32_MAX &&
	       (is_huge || header->slices == ordinary) && header->own_slices &&
	       header->own_slices <= MOST_HEADER_SLICES && header->own_slices < header->slices &&
	       CH_MIN(header->slices, ordinary) - header->entries <= 1 &&
	       ch_mi_word(mi, at + layout->slices) == header->own_slices;
}

static const struct ch_mi_build *known_build(const struct ch_mi *mi, uint64_t address)
{
	CH_FOR_EACH (build, &mi->builds)
		if ((ch_mi_word(mi, address + build->segment->cookie) ^ address) == build->secret)
			return build;
	return NULL;
}

static bool read_header(const struct ch_mi *mi, struct header *header)
{
	const struct ch_mi_build *known = known_build(mi, header->address);
	if (known) {
		header->build = *known;
		return read_counts(mi, known->segment, header);
	}
	for (size_t i = 0; i < CH_LENGTH(segment_layouts); i++) {
		if (!read_counts(mi, &segment_layouts[i], header))
			continue;
		for (size_t j = 0; j < CH_LENGTH(page_layouts); j++) {
			header->build.page = &page_layouts[j];
			if (block_size(mi, header, 0) == header->own_slices * CH_MI_SLICE &&
			    span_length(mi, header, header->own_slices))
				return true;
		}
	}
	return false;
}

// A span that is neither free nor a page yet has no slots, and a size of 1 or its own. A thread may
// wait for the kernel to commit or purge it, with nothing in its registers to show for that.
static bool is_changing(const struct ch_mi *mi, const struct header *header, uint64_t slice,
                        uint64_t length)
{
	uint64_t size = block_size(mi, header, slice);
	return !ch_mi_load(mi, record_of(header, slice) + CH_MI_CAPACITY, 4) &&
	       (size == 1 || size == length * CH_MI_SLICE);
}

// After a record that makes no sense, only a page is trusted to start the tiling again: the slices
// inside a span keep stale records of free spans, but never of pages.
static void read_spans(struct ch_mi *mi, const struct header *header, struct ch_mi_segment *segment)
{
	uint64_t first_fault = 0, changing = 0;
	bool is_lost = false;
	for (uint64_t slice = header->own_slices; slice < header->entries;) {
		uint64_t length = span_length(mi, header, slice), record = record_of(header, slice);
		uint64_t start = header->address + slice * CH_MI_SLICE;
		struct ch_range extent = {start, start + length * CH_MI_SLICE};
		if (length && ch_mi_add_page(mi, segment->build, record, extent))
			is_lost = false;
		else if (length && !is_lost && is_changing(mi, header, slice, length))
			changing++;
		else if (!length || block_size(mi, header, slice))
			is_lost = true;
		if (is_lost && !first_fault)
			first_fault = record;
		slice += is_lost ? 1 : length;
	}
	segment->end_page = mi->pages.count;
	uint64_t found = segment->end_page - segment->first_page;
	if (header->used - found <= changing)
		return;
	// A page is counted before it is filled in, and after it is wiped.
	if (found + 1 == header->used &&
	    ch_calls_excuse(&mi->calls, header->address, segment->header_size))
		return;
	segment->is_damaged = true;
	ch_walk_report_structure(mi->walk, first_fault ? first_fault : header->address,
	                         "the segment at %#" PRIx64 " counts %" PRIu64 " pages, and %" PRIu64
	                         " can be read; the blocks of any others are left out",
	                         header->address, header->used, found);
}

static void add_segment(struct ch_mi *mi, const struct header *header, struct ch_range extent)
{
	if (!known_build(mi, header->address))
		CH_PUSH(&mi->builds, header->build);
	struct ch_mi_segment segment = {.extent = extent,
	                                .header_size = header->own_slices * CH_MI_SLICE,
	                                .first_page = mi->pages.count,
	                                .build = known_build(mi, header->address) - mi->builds.items};
	read_spans(mi, header, &segment);
	if (segment.end_page > segment.first_page || segment.is_damaged)
		CH_PUSH(&mi->segments, segment);
	else
		ch_ranges_add(&mi->retired, extent.start, extent.end);
}

// Returns where to look next. A retired segment may have given part of its place to another.
static uint64_t try_segment(struct ch_mi *mi, uint64_t address, ch_ranges *misfits)
{
	struct header header = {.address = address};
	bool is_sound = read_header(mi, &header);
	struct ch_range extent = {address, address + header.slices * CH_MI_SLICE};
	const struct ch_process *process = mi->walk->process;
	is_sound = is_sound && !ch_ranges_overlap(mi->walk->taken, extent.start, extent.end) &&
	           (process->partial || process->lacks_mappings ||
	            ch_memory_segment(mi->memory, extent.end - 1));
	if (!is_sound || (mi->builds.count == MOST_BUILDS && !known_build(mi, address))) {
		ch_ranges_add(misfits, address, address + 1);
		return address + CH_MI_LEAST_SEGMENT;
	}
	add_segment(mi, &header, extent);
	return ch_mi_segment_at(mi, address) ? extent.end : address + CH_MI_LEAST_SEGMENT;
}

// The right cookie proves a segment, whatever else has become of its header.
static void check_misfit(struct ch_mi *mi, uint64_t address)
{
	const struct ch_mi_build *build = known_build(mi, address);
	if (!build || ch_ranges_contain(mi->walk->taken, address) ||
	    !ch_mi_word(mi, address + build->segment->used) ||
	    ch_calls_excuse(&mi->calls, address, CH_MI_SLICE))
		return;
	ch_walk_report_structure(
	    mi->walk, address,
	    "the header of the segment at %#" PRIx64 " is damaged; its blocks are left out", address);
}

void ch_mi_find_segments(struct ch_mi *mi)
{
	ch_ranges misfits = {0};
	uint64_t address = 0;
	CH_FOR_EACH (mapping, &mi->memory->segments) {
		if ((mapping->path && !(mapping->access & CH_WRITE)) || mapping->end >> 56)
			continue;
		for (address = CH_MAX(address, mapping->start);;) {
			address += -address % CH_MI_LEAST_SEGMENT;
			if (address >= mapping->start + mapping->present)
				break;
			const struct ch_range *hole = ch_ranges_after(&mi->memory->zeros, address);
			if (hole && hole->start <= address && hole->end - address >= CH_MI_SLICE)
				address = hole->end - CH_MI_SLICE + 1;
			else
				address = try_segment(mi, address, &misfits);
		}
	}
	CH_FOR_EACH (misfit, &misfits)
		check_misfit(mi, misfit->start);
	CH_ARRAY_RELEASE(&misfits);
	ch_ranges_normalize(&mi->retired);
}
