#include "heapwalk/musl/slot.h"

enum {
	SHORT_OFFSETS = 1 << 16 // in units
};

// A distance that does not fit in the header is in the four bytes before it.
static bool is_header(const uint8_t *block, unsigned index, uint64_t distance)
{
	uint64_t units = distance / CH_MUSL_UNIT, stated = ch_load(block - 2, 2);
	if ((block[-3] & CH_MUSL_INDEX_MASK) != index)
		return false;
	if (units < SHORT_OFFSETS)
		return stated == units;
	return block[-4] && !stated && ch_load(block - 8, 4) == units;
}

static bool is_freed(const uint8_t *block)
{
	return block[-3] == UINT8_MAX && !ch_load(block - 2, 2) && block[-4] <= 1;
}

// The slot's own header has only the low bits of the offset of a block that is aligned to more than
// a mebibyte.
static uint64_t find_offset(const uint8_t *slot, uint64_t room, unsigned index, uint64_t distance)
{
	if (slot[-3] != CH_MUSL_STARTS_LATER)
		return 0;
	for (uint64_t at = ch_load(slot - 2, 2) * CH_MUSL_UNIT; at <= room && at >> 36 == 0;
	     at += (uint64_t)SHORT_OFFSETS * CH_MUSL_UNIT) {
		if (at && (is_header(slot + at, index, distance + at) || is_freed(slot + at)))
			return at;
	}
	return 0;
}

static struct ch_musl_frame overrun(uint64_t offset, uint64_t size, uint64_t fault)
{
	return (struct ch_musl_frame){CH_MUSL_OVERRUN, offset, size, (int64_t)fault};
}

struct ch_musl_frame ch_musl_read_slot(const struct ch_musl_group *group, unsigned index,
                                       const uint8_t *slot)
{
	uint64_t end = group->stride - CH_MUSL_HEADER, distance = index * group->stride;
	uint64_t offset = find_offset(slot, end, index, distance), room = end - offset;
	const uint8_t *block = slot + offset;
	uint64_t spare = block[-3] >> CH_MUSL_INDEX_BITS;
	if (is_freed(block))
		return (struct ch_musl_frame){CH_MUSL_FREED, offset, room, (int64_t)offset - 3};
	if (!is_header(block, index, distance + offset) || spare > CH_MUSL_HOLDS_GROUP) {
		uint64_t stated = ch_load(slot - 2, 2) * CH_MUSL_UNIT;
		offset = slot[-3] == CH_MUSL_STARTS_LATER && stated < end ? stated : 0;
		return (struct ch_musl_frame){CH_MUSL_BAD_HEADER, offset, end - offset,
		                              (int64_t)offset - CH_MUSL_HEADER};
	}
	if (spare == CH_MUSL_HOLDS_GROUP)
		return (struct ch_musl_frame){CH_MUSL_GROUP, offset, room, (int64_t)offset - 3};
	// The first of the header's bytes is the zero that ends the slot before.
	if (block[-4] && (distance + offset) / CH_MUSL_UNIT < SHORT_OFFSETS)
		return (struct ch_musl_frame){CH_MUSL_BAD_HEADER, offset, room,
		                              (int64_t)offset - CH_MUSL_HEADER};
	if (spare == CH_MUSL_COUNT_AT_END) {
		spare = ch_load(slot + end - 4, 4);
		if (spare < CH_MUSL_COUNT_AT_END || spare > room)
			return overrun(offset, room, end - 4);
		if (slot[end - 5] && !slot[end - spare])
			return overrun(offset, room - spare, end - 5);
	}
	if (slot[end - spare])
		return overrun(offset, room - spare, end - spare);
	if (slot[end])
		return overrun(offset, room - spare, end);
	return (struct ch_musl_frame){CH_MUSL_BLOCK, offset, room - spare, 0};
}
