// Finds the memory in which tcmalloc keeps its own records. It takes that from the system in chunks
// of 8 MiB and keeps no list of them, and the program's own sbrk or mmap memory may lie right next
// to one. But a chunk holds the records that are known to be there, and lies in one mapping between
// spans. That leaves a range of possible starts, often just one; only the bytes that belong to the
// chunk under every one of them are claimed. For the newest chunk, two variables give the end.
#include "heapwalk/tcmalloc/state.h"

enum {
	CHUNK = 8 << 20,
};

// The stretch of mapped memory around an address that no span uses. Empty if there is none.
static struct ch_range gap_around(const struct ch_tc *tc, const ch_ranges *mapped, uint64_t address)
{
	const struct ch_range *mapping = ch_ranges_after(mapped, address);
	if (!mapping)
		return (struct ch_range){0};
	struct ch_range gap = *mapping;
	size_t after = ch_tc_span_after(tc, address);
	if (after)
		gap.start = CH_MAX(gap.start, tc->spans.items[after - 1].end);
	if (after < tc->spans.count)
		gap.end = CH_MIN(gap.end, tc->spans.items[after].start);
	return ch_range_contains(gap, address) ? gap : (struct ch_range){0};
}

// Pairs of adjacent variables that could be the next free byte of a chunk and the bytes left. An
// area has such a pair too, but with less left.
static ch_ranges find_remainders(const struct ch_tc *tc)
{
	ch_ranges remainders = {0};
	for (struct ch_scan scan = {.memory = tc->memory, .ranges = &tc->data};
	     remainders.count < 4096 && ch_scan_next(&scan);) {
		if (scan.value < CH_TC_AREA || scan.value >= CHUNK)
			continue;
		for (int side = -1; side <= 1; side += 2) {
			uint64_t next = ch_tc_word(tc, scan.address, side);
			if (next >= CHUNK && ch_memory_segment(tc->memory, next))
				ch_ranges_add(&remainders, next, next + scan.value);
		}
	}
	return remainders;
}

static void claim_chunk(struct ch_tc *tc, struct ch_range known, struct ch_range gap,
                        const ch_ranges *remainders)
{
	if (gap.end - gap.start < CHUNK || known.end - known.start > CHUNK || known.end > gap.end) {
		ch_ranges_add(&tc->metadata, known.start, CH_MIN(known.end, gap.end));
		return;
	}
	uint64_t earliest = known.end - gap.start > CHUNK ? known.end - CHUNK : gap.start;
	uint64_t latest = CH_MIN(known.start, gap.end - CHUNK);
	ch_ranges_add(&tc->near_metadata, earliest, latest + CHUNK);
	uint64_t unused = 0;
	CH_FOR_EACH (rest, remainders) {
		if (rest->start >= known.end && rest->end - CHUNK >= earliest &&
		    rest->end - CHUNK <= latest) {
			earliest = latest = rest->end - CHUNK;
			unused = rest->end - rest->start;
			break;
		}
	}
	ch_ranges_add(&tc->metadata, latest, earliest + CHUNK);
	tc->walk->allocator.overhead += earliest + CHUNK - latest - unused;
}

// Records mostly come in runs, and joining them here saves sorting them all.
static void add_span_records(struct ch_tc *tc)
{
	struct ch_range run = {0};
	unsigned size = CH_TC_SPAN_WORDS * tc->word;
	CH_FOR_EACH (span, &tc->spans) {
		if (span->record != run.end) {
			ch_ranges_add(&tc->records, run.start, run.end);
			run.start = span->record;
		}
		run.end = span->record + size;
	}
	ch_ranges_add(&tc->records, run.start, run.end);
	ch_ranges_normalize(&tc->records);
}

void ch_tc_find_metadata(struct ch_tc *tc)
{
	add_span_records(tc);
	ch_ranges mapped = {0}, remainders = find_remainders(tc);
	CH_FOR_EACH (segment, &tc->memory->segments)
		if (!segment->path || !ch_process_module(tc->walk->process, segment->start))
			ch_ranges_add(&mapped, segment->start, segment->end);
	ch_ranges_normalize(&mapped);

	for (size_t i = 0; i < tc->records.count;) {
		struct ch_range known = tc->records.items[i++];
		struct ch_range gap = gap_around(tc, &mapped, known.start);
		for (; i < tc->records.count; i++) {
			uint64_t end = tc->records.items[i].end;
			if (end > gap.end || end - known.start > CHUNK)
				break;
			known.end = end;
		}
		claim_chunk(tc, known, gap, &remainders);
	}
	ch_ranges_normalize(&tc->metadata);
	ch_ranges_normalize(&tc->near_metadata);
	CH_ARRAY_RELEASE(&mapped);
	CH_ARRAY_RELEASE(&remainders);
}
