// What the parts of the musl walker share. A group is up to 32 slots of one size. Its record
// (struct meta) lies apart from it, in a page of records (struct meta_area), and says which slots
// are free. A group is a mapping, or fills a slot of a larger group, or lies in the spare end of a
// module's page, which the loader donates.
#pragma once

#include "heapwalk/common/calls_in_flight.h"
#include "heapwalk/common/report.h"

enum {
	CH_MUSL_UNIT = 16,   // the alignment of blocks, and the size of a group's header
	CH_MUSL_HEADER = 4,  // the bytes before each block
	CH_MUSL_PAGE = 4096, // the size of an area and the unit of a mapping's length, on any system
	CH_MUSL_RECORD = 40,
	CH_MUSL_AREA_HEADER = 24,
	CH_MUSL_RECORDS = (CH_MUSL_PAGE - CH_MUSL_AREA_HEADER) / CH_MUSL_RECORD,
	CH_MUSL_CLASSES = 48,
	CH_MUSL_LARGE = 63, // the class of a block that is too large for any other
};

enum ch_musl_place {
	CH_MUSL_MAPPED,
	CH_MUSL_NESTED,
	CH_MUSL_DONATED,
};

struct ch_musl_group {
	struct ch_range extent; // its header and slots, and the rest of its mapping
	uint64_t record;
	uint64_t stride;
	uint32_t free_mask;
	uint8_t count, size_class;
	uint8_t active_count; // the slots after these have never been touched
	uint8_t place;
};

static inline uint64_t ch_musl_slot(const struct ch_musl_group *group, unsigned index)
{
	return group->extent.start + CH_MUSL_UNIT + index * group->stride;
}

struct ch_musl {
	struct ch_walk *walk;
	const struct ch_memory *memory;
	uint64_t context;               // 0 if it was not found
	uint64_t usage;                 // the address of its count of slots in each class
	const struct ch_module *module; // that holds malloc, or NULL
	CH_ARRAY(uint64_t) areas;
	CH_ARRAY(struct ch_musl_group) groups; // by address, so a nested one follows its host
	struct ch_calls calls;
	size_t parent_threads; // see ch_musl_parent_threads
	bool knows_parent_threads;
};

// areas.c: finds the context and the areas. False if there are none.
bool ch_musl_find_areas(struct ch_musl *musl);

// groups.c: reads the records, and keeps the groups that are sound.
void ch_musl_read_groups(struct ch_musl *musl);
// Compares the groups with the context's counts, which shows a record that was wiped out.
void ch_musl_check_usage(struct ch_musl *musl);

// blocks.c
void ch_musl_list_blocks(struct ch_musl *musl);

// calls_in_flight.c
void ch_musl_find_calls(struct ch_musl *musl);
// Whether malloc takes the next slot of that class from this group, and a thread may be inside. It
// then has no need to hold the record. Safe in a parallel task.
bool ch_musl_may_be_taking_from(const struct ch_musl *musl, const struct ch_musl_group *group);
// In the child of a fork, how many threads it left behind. Each may have been in a call.
size_t ch_musl_parent_threads(struct ch_musl *musl);
// Reports the second free of a block, if that is what the process died of.
void ch_musl_explain_crash(struct ch_musl *musl);
