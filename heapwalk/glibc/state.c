#include "heapwalk/glibc/state.h"

#include "base/text.h"

#include <inttypes.h>

struct ch_finding ch_glibc_finding(const struct ch_glibc *glibc, enum ch_damage kind,
                                   uint64_t address, const char *message, const char *expected)
{
	return (struct ch_finding){.kind = kind,
	                           .message = message,
	                           .address = address,
	                           .expected = expected,
	                           .found = ch_glibc_word(glibc, address)};
}

void ch_glibc_note(struct ch_glibc_region *region, enum ch_glibc_fault fault,
                   struct ch_finding finding)
{
	if (region->notes.count < CH_MOST_FINDINGS)
		CH_PUSH(&region->notes, (struct ch_glibc_note){.fault = fault, .finding = finding});
}

// Returns false for damage, of which it says nothing.
static bool excuse(struct ch_glibc *glibc, const struct ch_glibc_arena *arena,
                   enum ch_glibc_fault fault, uint64_t address, const char *what)
{
	// Without its arena, the bounds of a heap are a guess.
	if (fault == CH_GLIBC_ABSENT || (arena && !arena->address))
		ch_walk_warn(glibc->walk, CH_WARNING_MISSING_MEMORY, "%s at %#" PRIx64 " %s", what, address,
		             fault == CH_GLIBC_ABSENT ? "is not in the dump"
		                                      : "cannot be read without its arena");
	else if (fault == CH_GLIBC_CHANGING || (arena && arena->may_be_changing))
		ch_walk_warn(glibc->walk, CH_WARNING_HEAP_IN_FLUX,
		             "%s at %#" PRIx64 " was being changed when the dump was taken", what, address);
	else
		return false;
	return true;
}

void ch_glibc_report_finding(struct ch_glibc *glibc, const struct ch_glibc_arena *arena,
                             enum ch_glibc_fault fault, struct ch_finding finding)
{
	if (!excuse(glibc, arena, fault, finding.address, "the heap"))
		ch_walk_report(glibc->walk, finding, "%s", finding.message);
}

void ch_glibc_report(struct ch_glibc *glibc, const struct ch_glibc_arena *arena,
                     enum ch_glibc_fault fault, uint64_t address, const char *what)
{
	// These rest on many words, any of which a partial dump may lack.
	if (fault == CH_GLIBC_DAMAGED && glibc->walk->lacks_memory)
		fault = CH_GLIBC_ABSENT;
	if (!excuse(glibc, arena, fault, address, what))
		ch_walk_report(glibc->walk,
		               (struct ch_finding){.kind = CH_DAMAGE_STRUCTURE, .address = address},
		               "%s at %#" PRIx64 " is damaged", what, address);
}

enum ch_glibc_fault ch_glibc_fault_at(const struct ch_glibc *glibc, uint64_t address)
{
	return ch_walk_is_missing(glibc->walk, address) ? CH_GLIBC_ABSENT : CH_GLIBC_DAMAGED;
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
	if (module && module->has_headers) {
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
