#include "heapwalk/musl/slot.h"

enum {
	SHORT_OFFSETS = 1 << 16 // in units
};

struct slot {
	const struct ch_memory *memory;
	uint64_t address;
	const uint8_t *bytes; // or NULL
	bool is_missing;      // some byte that was asked for
	unsigned index;
	uint64_t distance; // from the group's first slot
};

// The program may have kept the middle of a block out of the dump, and that costs nothing here.
static inline uint64_t peek(struct slot *slot, uint64_t at, unsigned size)
{
	if (slot->bytes)
		return ch_load(slot->bytes + (int64_t)at, size);
	uint64_t value = 0;
	slot->is_missing |= !ch_memory_read(slot->memory, slot->address + at, size, &value);
	return value;
}

struct header {
	unsigned is_far, index, spare, units;
};

static inline struct header header_at(struct slot *slot, uint64_t offset)
{
	uint32_t word = peek(slot, offset - CH_MUSL_HEADER, CH_MUSL_HEADER);
	return (struct header){word & 0xff, word >> 8 & 31, word >> 13 & 7, word >> 16};
}

// A distance that does not fit in the header is in the four bytes before it.
static inline bool is_in_place(struct slot *slot, struct header header, uint64_t offset)
{
	uint64_t units = (slot->distance + offset) / CH_MUSL_UNIT;
	if (header.index != slot->index)
		return false;
	if (units < SHORT_OFFSETS)
		return header.units == units;
	return header.is_far && !header.units && peek(slot, offset - 8, 4) == units;
}

static bool is_freed(struct header header)
{
	return header.index == 31 && header.spare == CH_MUSL_STARTS_LATER && !header.units &&
	       header.is_far <= 1;
}

// The slot's own header has only the low bits of the offset of a block that is aligned to more than
// a mebibyte. If no header lies at any such offset, the first is taken.
static uint64_t find_offset(struct slot *slot, struct header first, uint64_t end)
{
	uint64_t stated = (uint64_t)first.units * CH_MUSL_UNIT;
	for (uint64_t at = stated; at <= end && at >> 36 == 0 && !slot->is_missing;
	     at += (uint64_t)SHORT_OFFSETS * CH_MUSL_UNIT) {
		struct header header = header_at(slot, at);
		if (at && (is_in_place(slot, header, at) || is_freed(header)))
			return at;
	}
	return stated < end ? stated : 0;
}

static struct ch_musl_frame overrun(uint64_t offset, uint64_t size, uint64_t fault)
{
	return (struct ch_musl_frame){CH_MUSL_OVERRUN, offset, size, (int64_t)fault};
}

static struct ch_musl_frame read_end(struct slot *slot, uint64_t offset, uint64_t spare,
                                     uint64_t end)
{
	uint64_t room = end - offset;
	if (spare == CH_MUSL_COUNT_AT_END) {
		spare = peek(slot, end - 4, 4);
		if (spare < CH_MUSL_COUNT_AT_END || spare > room)
			return overrun(offset, room, end - 4);
		if (peek(slot, end - 5, 1) && !peek(slot, end - spare, 1))
			return overrun(offset, room - spare, end - 5);
	}
	if (peek(slot, end - spare, 1))
		return overrun(offset, room - spare, end - spare);
	if (peek(slot, end, 1))
		return overrun(offset, room - spare, end);
	return (struct ch_musl_frame){CH_MUSL_BLOCK, offset, room - spare, 0};
}

static struct ch_musl_frame read_frame(struct slot *slot, uint64_t end)
{
	struct header header = header_at(slot, 0);
	uint64_t offset = 0;
	if (header.spare == CH_MUSL_STARTS_LATER && !header.index) {
		offset = find_offset(slot, header, end);
		header = header_at(slot, offset);
	}
	struct ch_musl_frame frame = {CH_MUSL_BAD_HEADER, offset, end - offset,
	                              (int64_t)offset - CH_MUSL_HEADER};
	if (is_freed(header))
		frame.content = CH_MUSL_FREED;
	if (!is_in_place(slot, header, offset) || header.spare == CH_MUSL_STARTS_LATER)
		return frame;
	if (header.spare == CH_MUSL_HOLDS_GROUP)
		frame.content = CH_MUSL_GROUP;
	// The first of the header's bytes is also the zero that ends the slot before.
	else if (!header.is_far || (slot->distance + offset) / CH_MUSL_UNIT >= SHORT_OFFSETS)
		return read_end(slot, offset, header.spare, end);
	return frame;
}

struct ch_musl_frame ch_musl_read_slot(const struct ch_memory *memory,
                                       const struct ch_musl_group *group, unsigned index,
                                       const uint8_t *bytes)
{
	uint64_t distance = index * group->stride;
	struct slot slot = {.memory = memory,
	                    .address = ch_musl_slot(group, index),
	                    .bytes = bytes ? bytes + CH_MUSL_UNIT + distance : NULL,
	                    .index = index,
	                    .distance = distance};
	struct ch_musl_frame frame = read_frame(&slot, group->stride - CH_MUSL_HEADER);
	return slot.is_missing ? (struct ch_musl_frame){.content = CH_MUSL_MISSING} : frame;
}
