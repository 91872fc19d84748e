// Lays the captured ranges over the mappings. A segment holds bytes only from its start, so a
// mapping becomes one segment for each captured stretch, and one more if its front is absent.
#include "formats/minidump/reader.h"

enum {
	DESCRIPTOR_SIZE = 16
};

static void read_list(struct ch_minidump *dump)
{
	struct ch_cursor list = ch_minidump_list(dump, CH_STREAM_MEMORY, DESCRIPTOR_SIZE);
	for (struct ch_cursor range; ch_minidump_next(&list, DESCRIPTOR_SIZE, &range);)
		ch_minidump_capture(dump, ch_minidump_address(dump, range, 0),
		                    ch_minidump_location(dump, range, 8));
}

// Here the ranges' bytes follow one another from a single offset.
static void read_list_64(struct ch_minidump *dump)
{
	struct ch_cursor in = ch_minidump_stream(dump, CH_STREAM_MEMORY_64);
	if (!in.left)
		return;
	uint64_t count = ch_cursor_uint(&in, 8), offset = ch_cursor_uint(&in, 8);
	struct ch_cursor list = ch_minidump_records(dump, in, count, DESCRIPTOR_SIZE);
	for (struct ch_cursor range; ch_minidump_next(&list, DESCRIPTOR_SIZE, &range);) {
		uint64_t size = ch_minidump_field(range, 8, 8);
		ch_minidump_capture(dump, ch_minidump_address(dump, range, 0),
		                    ch_minidump_bytes(dump, offset, size));
		if (__builtin_add_overflow(offset, size, &offset))
			break;
	}
}

// Ranges that share bytes would let a small file pose as endless memory.
static void drop_excess(struct ch_minidump *dump)
{
	uint64_t held = 0;
	size_t kept = 0;
	CH_FOR_EACH (range, &dump->captured.segments) {
		if (range->present > dump->file.left - held) {
			dump->damaged = true;
			continue;
		}
		held += range->present;
		dump->captured.segments.items[kept++] = *range;
	}
	dump->captured.segments.count = kept;
}

// Memory outside every known mapping is a mapping of its own, which the program may have written.
static void map_the_rest(struct ch_minidump *dump)
{
	ch_ranges known = {0};
	CH_FOR_EACH (mapping, &dump->mappings.segments)
		ch_ranges_add(&known, mapping->start, mapping->end);
	ch_ranges_normalize(&known);
	dump->is_mapped = known.count;
	dump->process->lacks_mappings = !dump->is_mapped;
	uint64_t mask = dump->process->cpu->word_size - 1;
	CH_FOR_EACH (range, &dump->captured.segments) {
		struct ch_range rest = {range->start & ~mask, (range->end + mask) & ~mask};
		for (struct ch_range gap; ch_ranges_next_gap(&known, &rest, &gap);)
			CH_PUSH(&dump->mappings.segments, (struct ch_segment){.start = gap.start,
			                                                      .end = gap.end,
			                                                      .access = CH_READ | CH_WRITE});
	}
	CH_ARRAY_RELEASE(&known);
	ch_memory_finish(&dump->mappings);
}

// The walkers read a heap in place, so a stretch that the file holds in scattered parts is copied.
static const uint8_t *in_one_piece(struct ch_process *process, const struct ch_memory *captured,
                                   struct ch_range stretch)
{
	uint64_t size = stretch.end - stretch.start;
	const uint8_t *bytes = ch_memory_bytes(captured, stretch.start, size);
	if (bytes)
		return bytes;
	uint8_t *copy = ch_arena_alloc(&process->arena, size, 1);
	ch_memory_read(captured, stretch.start, size, copy);
	return copy;
}

static void add_mapping(struct ch_process *process, const struct ch_memory *captured,
                        const ch_ranges *stretches, struct ch_segment mapping)
{
	struct ch_segment segment = mapping;
	const struct ch_range *end = stretches->count ? stretches->items + stretches->count : NULL;
	for (const struct ch_range *next = ch_ranges_after(stretches, mapping.start);
	     next && next < end && next->start < mapping.end; next++) {
		struct ch_range held = {CH_MAX(next->start, mapping.start), CH_MIN(next->end, mapping.end)};
		if (held.start > segment.start) {
			segment.end = held.start;
			CH_PUSH(&process->memory.segments, segment);
		}
		segment.is_continuation = held.start > mapping.start;
		segment.start = held.start;
		segment.end = mapping.end;
		segment.file_offset = mapping.path ? mapping.file_offset + (held.start - mapping.start) : 0;
		segment.bytes = in_one_piece(process, captured, held);
		segment.present = held.end - held.start;
	}
	CH_PUSH(&process->memory.segments, segment);
}

// So is a variable, and one may straddle the end of a module's file and the rest of its .bss.
static void join_data_to_bss(struct ch_process *process, const struct ch_memory *captured)
{
	for (size_t i = 1; i < process->memory.segments.count; i++) {
		struct ch_segment *bss = &process->memory.segments.items[i], *data = bss - 1;
		if (!data->path || bss->path || !(data->access & bss->access & CH_WRITE) || !bss->present ||
		    data->start + data->present != bss->start)
			continue;
		data->bytes = in_one_piece(process, captured,
		                           (struct ch_range){data->start, bss->start + bss->present});
		bss->bytes = data->bytes + data->present;
	}
}

void ch_minidump_read_memory(struct ch_minidump *dump)
{
	read_list(dump);
	read_list_64(dump);
	ch_memory_finish(&dump->captured);
	drop_excess(dump);
	map_the_rest(dump);

	// Whole words only, so that scans stay aligned.
	uint64_t mask = dump->process->cpu->word_size - 1;
	ch_ranges stretches = {0};
	CH_FOR_EACH (range, &dump->captured.segments)
		ch_ranges_add(&stretches, range->start, range->end);
	ch_ranges_normalize(&stretches);
	size_t kept = 0;
	CH_FOR_EACH (stretch, &stretches) {
		struct ch_range whole = {(stretch->start + mask) & ~mask, stretch->end & ~mask};
		if (whole.start < whole.end)
			stretches.items[kept++] = whole;
	}
	stretches.count = kept;

	CH_FOR_EACH (mapping, &dump->mappings.segments)
		add_mapping(dump->process, &dump->captured, &stretches, *mapping);
	ch_process_drop_null_page(dump->process);
	join_data_to_bss(dump->process, &dump->captured);
	CH_ARRAY_RELEASE(&stretches);
}
