#include "heapwalk/musl/state.h"

#include <inttypes.h>

// In a record.
enum {
	GROUP_AT = 16,
	AVAILABLE_AT = 24,
	FREED_AT = 28,
	BITS_AT = 32, // the last index in 5, whether it can be freed in 1, the class in 6, then pages
};

struct losses {
	size_t groups;
	uint64_t first;
};

static uint64_t class_stride(unsigned size_class)
{
	static const uint16_t units[CH_MUSL_CLASSES] = {
	    1,    2,    3,    4,    5,    6,    7,    8,    9,    10,   12,   15,
	    18,   20,   25,   31,   36,   42,   50,   63,   72,   84,   102,  127,
	    146,  170,  204,  255,  292,  340,  409,  511,  584,  682,  818,  1023,
	    1169, 1364, 1637, 2047, 2340, 2730, 3276, 4095, 4680, 5460, 6552, 8191};
	return (uint64_t)units[size_class] * CH_MUSL_UNIT;
}

// False if no group could have such a record.
static bool decode(const struct ch_memory *memory, const uint8_t *record,
                   struct ch_musl_group *group)
{
	uint64_t start = ch_load(record + GROUP_AT, 8), bits = ch_load(record + BITS_AT, 8);
	uint64_t mapped = (bits >> 12) * CH_MUSL_PAGE;
	bool is_freeable = bits >> 5 & 1;
	group->count = (bits & 31) + 1;
	group->size_class = bits >> 6 & 63;
	group->free_mask = ch_load(record + AVAILABLE_AT, 4) | ch_load(record + FREED_AT, 4);
	group->place = mapped ? CH_MUSL_MAPPED : is_freeable ? CH_MUSL_NESTED : CH_MUSL_DONATED;
	bool is_alone = mapped && group->count == 1;
	if (group->size_class >= CH_MUSL_CLASSES && (group->size_class != CH_MUSL_LARGE || !is_alone))
		return false;
	group->stride = is_alone ? mapped - CH_MUSL_UNIT : class_stride(group->size_class);
	uint64_t needed = CH_MUSL_UNIT + group->count * group->stride, size = mapped ? mapped : needed;
	group->extent = (struct ch_range){start, start + size};
	if (group->place == CH_MUSL_DONATED && (group->count > 1 || group->size_class % 4 != 3))
		return false;
	return needed <= size && start % (mapped ? CH_MUSL_PAGE : CH_MUSL_UNIT) == 0 &&
	       (is_freeable || !mapped) && !((uint64_t)group->free_mask >> group->count) &&
	       ch_memory_is_addressable(memory, start, size);
}

static bool is_being_changed(struct ch_musl *musl, const struct ch_musl_group *group)
{
	return ch_calls_excuse(&musl->calls, group->record, CH_MUSL_RECORD);
}

static void report_record(struct ch_musl *musl, const struct ch_musl_group *group, uint64_t address)
{
	if (!is_being_changed(musl, group))
		ch_walk_report_structure(musl->walk, address,
		                         "the record at %#" PRIx64
		                         " describes no group that can be; its blocks are left out",
		                         group->record);
}

// A record lies behind a guard page, so it is believed where the group's header disagrees.
static bool read_header(struct ch_musl *musl, struct ch_musl_group *group, struct losses *losses)
{
	uint64_t start = group->extent.start;
	const uint8_t *header = ch_memory_bytes(musl->memory, start, CH_MUSL_UNIT);
	if (!header && ch_walk_is_missing(musl->walk, start)) {
		losses->first = losses->groups++ ? losses->first : start;
		CH_PUSH(&musl->walk->allocator.managed, group->extent);
		return false;
	}
	if (!header || (group->place == CH_MUSL_MAPPED &&
	                !ch_memory_segment(musl->memory, group->extent.end - 1))) {
		report_record(musl, group, musl->walk->process->lacks_mappings ? start : group->record);
		return false;
	}
	group->active_count = (header[8] & 31) + 1;
	uint64_t link = ch_load(header, 8);
	if (link == group->record)
		return true;
	if (is_being_changed(musl, group))
		return false;
	ch_walk_report(musl->walk,
	               (struct ch_finding){.kind = CH_DAMAGE_STRUCTURE,
	                                   .address = start,
	                                   .expected = "the address of the group's record",
	                                   .found = link},
	               "the header of the group at %#" PRIx64 " does not lead to its record", start);
	return true;
}

static void read_area(struct ch_musl *musl, uint64_t area, struct losses *losses)
{
	ch_ranges_add(&musl->walk->allocator.managed, area, area + CH_MUSL_PAGE);
	musl->walk->allocator.overhead += CH_MUSL_PAGE;
	const uint8_t *page = ch_memory_bytes(musl->memory, area, CH_MUSL_PAGE);
	for (uint64_t i = 0; i < CH_MUSL_RECORDS; i++) {
		uint64_t at = CH_MUSL_AREA_HEADER + i * CH_MUSL_RECORD;
		struct ch_musl_group group = {.record = area + at};
		const uint8_t *record =
		    page ? page + at : ch_memory_bytes(musl->memory, group.record, CH_MUSL_RECORD);
		if (!record) {
			ch_walk_warn(musl->walk, CH_WARNING_MISSING_MEMORY,
			             "the dump lacks the records from %#" PRIx64 "; their blocks are left out",
			             group.record);
			return;
		}
		if (!ch_load(record + GROUP_AT, 8))
			continue;
		if (!decode(musl->memory, record, &group))
			report_record(musl, &group, group.record);
		else if (read_header(musl, &group, losses))
			CH_PUSH(&musl->groups, group);
	}
}

static int by_address(const void *left, const void *right)
{
	const struct ch_musl_group *a = left, *b = right;
	return a->extent.start != b->extent.start ? CH_COMPARE(a->extent.start, b->extent.start)
	                                          : CH_COMPARE(a->record, b->record);
}

// Whether the group lies in one slot of the host, and that slot is taken.
static bool fits_in(const struct ch_musl_group *host, const struct ch_musl_group *group)
{
	if (group->place != CH_MUSL_NESTED || group->extent.start < ch_musl_slot(host, 0))
		return false;
	uint64_t index = (group->extent.start - ch_musl_slot(host, 0)) / host->stride;
	return index < host->count && !(host->free_mask >> index & 1) &&
	       group->extent.end <= ch_musl_slot(host, index + 1);
}

// Afterwards two groups are disjoint, or one lies in a slot of the other. A nested group whose host
// is lost stands by itself.
static void drop_overlaps(struct ch_musl *musl)
{
	enum {
		MOST_DEPTH = 16
	};
	const struct ch_musl_group *hosts[MOST_DEPTH];
	size_t depth = 0, kept = 0;
	CH_FOR_EACH (group, &musl->groups) {
		while (depth && hosts[depth - 1]->extent.end <= group->extent.start)
			depth--;
		if (depth && (depth == MOST_DEPTH || !fits_in(hosts[depth - 1], group))) {
			if (!is_being_changed(musl, hosts[depth - 1]))
				report_record(musl, group, group->record);
			continue;
		}
		musl->groups.items[kept] = *group;
		hosts[depth++] = &musl->groups.items[kept++];
	}
	musl->groups.count = kept;
}

void ch_musl_read_groups(struct ch_musl *musl)
{
	struct losses losses = {0};
	CH_FOR_EACH (area, &musl->areas)
		read_area(musl, *area, &losses);
	if (losses.groups)
		ch_walk_warn(musl->walk, CH_WARNING_MISSING_MEMORY,
		             "the dump lacks %zu group%s of blocks, as at %#" PRIx64, losses.groups,
		             losses.groups == 1 ? "" : "s", losses.first);
	CH_SORT(&musl->groups, by_address);
	drop_overlaps(musl);
}

void ch_musl_check_usage(struct ch_musl *musl)
{
	if (!musl->context || musl->walk->partial)
		return;
	uint64_t slots[CH_MUSL_LARGE + 1] = {0};
	CH_FOR_EACH (group, &musl->groups)
		slots[group->size_class] += group->place == CH_MUSL_DONATED ? 0 : group->count;
	for (unsigned i = 0; i < CH_MUSL_CLASSES; i++) {
		uint64_t address = musl->usage + (uint64_t)i * 8, stated = 0;
		if (ch_memory_word(musl->memory, address, &stated) && stated == slots[i])
			continue;
		// A count names no group, so any call may be changing it.
		if (musl->calls.threads.count || musl->calls.has_unknown_thread)
			musl->calls.is_seen = true;
		else
			ch_walk_report_structure(musl->walk, address,
			                         "it counts %" PRIu64 " slots of %" PRIu64
			                         " bytes, and its records have %" PRIu64
			                         "; blocks may be missing",
			                         stated, class_stride(i), slots[i]);
	}
}
