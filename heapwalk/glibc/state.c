#include "heapwalk/glibc/state.h"

#include "base/text.h"

#include <inttypes.h>

void ch_glibc_report(struct ch_glibc *glibc, const struct ch_glibc_arena *arena,
                     enum ch_glibc_fault fault, uint64_t address, const char *what)
{
	static const char *const verdicts[] = {
	    [CH_GLIBC_DAMAGED] = "is damaged",
	    [CH_GLIBC_ABSENT] = "is not in the dump",
	    [CH_GLIBC_IN_FLUX] = "was being changed when the dump was taken",
	};
	if (fault == CH_GLIBC_DAMAGED && arena && arena->busy)
		fault = CH_GLIBC_IN_FLUX;
	const char *code =
	    fault == CH_GLIBC_IN_FLUX ? CH_WARNING_HEAP_IN_FLUX : CH_WARNING_CORRUPT_HEAP;
	ch_warn(glibc->walk->warnings, code, "glibc: %s at %#" PRIx64 " %s", what, address,
	        verdicts[fault]);
	glibc->walk->partial = true;
}

enum ch_glibc_fault ch_glibc_fault_at(const struct ch_glibc *glibc, uint64_t address)
{
	uint64_t word;
	bool absent =
	    ch_memory_segment(glibc->memory, address) && !ch_memory_word(glibc->memory, address, &word);
	return absent ? CH_GLIBC_ABSENT : CH_GLIBC_DAMAGED;
}

void ch_glibc_claim(struct ch_glibc *glibc, uint64_t start, uint64_t end)
{
	ch_ranges_add(&glibc->claimed, start, end);
	ch_ranges_add(&glibc->walk->allocator.managed, start, end);
}

bool ch_glibc_is_anonymous(const struct ch_segment *segment)
{
	// The kernel backs MAP_HUGETLB with a file of this name.
	return !segment->path || ch_starts_with(segment->path, "/anon_hugepage");
}

uint64_t ch_glibc_anonymous_end(const struct ch_glibc *glibc, uint64_t address, uint64_t limit)
{
	const struct ch_segment *segment = ch_memory_segment(glibc->memory, address);
	if (!segment)
		return address;
	const struct ch_segment *end = glibc->memory->segments.items + glibc->memory->segments.count;
	while (segment < end && address < limit && segment->start <= address &&
	       ch_glibc_is_anonymous(segment))
		address = segment++->end;
	return CH_MIN(address, limit);
}

ch_ranges ch_glibc_unclaimed(const struct ch_glibc *glibc)
{
	ch_ranges ranges = {0};
	CH_FOR_EACH (segment, &glibc->memory->segments) {
		if (!ch_glibc_is_anonymous(segment))
			continue;
		struct ch_range rest = {segment->start, segment->start + segment->present}, gap;
		while (ch_ranges_next_gap(&glibc->claimed, &rest, &gap))
			CH_PUSH(&ranges, gap);
	}
	ch_ranges_normalize(&ranges);
	return ranges;
}

struct ch_range ch_glibc_data_around(const struct ch_glibc *glibc, uint64_t arena)
{
	const struct ch_module *module = ch_process_module(glibc->process, arena);
	if (module) {
		CH_FOR_EACH (range, &module->data) {
			if (ch_range_contains(*range, arena))
				return *range;
		}
	}
	const struct ch_segment *segment = ch_memory_segment(glibc->memory, arena);
	if (!segment)
		return (struct ch_range){0};
	// .bss may go on in the next mapping.
	const struct ch_segment *next = ch_memory_segment(glibc->memory, segment->end);
	return (struct ch_range){segment->start, next && !next->path ? next->end : segment->end};
}
