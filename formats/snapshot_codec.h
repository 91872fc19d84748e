// What the writer and the reader of snapshot files share: numbers, and the layout of records.
#pragma once

#include "base/cursor.h"
#include "formats/snapshot.h"

#define CH_SNAPSHOT_MAGIC "\211CHS\r\n\032\n"

enum {
	CH_SNAPSHOT_MAGIC_SIZE = 8,
	CH_SNAPSHOT_VERSION = 2,
	CH_SNAPSHOT_TAG_SIZE = 4,
	CH_VARINT_MOST_BYTES = 10,
};

// A member of a struct of the model, stored as one varint.
struct ch_field {
	uint16_t offset;
	uint8_t size;
	bool is_name;
	uint32_t limit; // if not 0, values lie below it
};

struct ch_layout {
	const struct ch_field *fields;
	size_t field_count, struct_size;
};

extern const struct ch_layout ch_process_layout, ch_allocator_layout, ch_module_layout,
    ch_thread_layout, ch_frame_layout, ch_owner_layout, ch_row_layout, ch_size_layout,
    ch_wish_layout, ch_account_layout, ch_extent_layout, ch_mapping_layout, ch_region_layout,
    ch_usage_layout, ch_pinner_layout, ch_sites_layout, ch_call_layout, ch_site_row_layout,
    ch_slab_layout;

static inline uint64_t ch_field_get(const struct ch_field *field, const void *item)
{
	return ch_load((const char *)item + field->offset, field->size);
}

static inline void ch_field_set(const struct ch_field *field, void *item, uint64_t value)
{
	memcpy((char *)item + field->offset, &value, field->size);
}

// The largest value that a file may give it.
static inline uint64_t ch_field_most(const struct ch_field *field, size_t name_count)
{
	if (field->is_name)
		return name_count;
	return field->limit ? field->limit - 1 : UINT64_MAX >> (64 - 8 * field->size);
}

void ch_varint_put(struct ch_text *out, uint64_t value);
// Sets `overrun` if the number is cut short or above `most`.
uint64_t ch_varint_get(struct ch_cursor *in, uint64_t most);

void ch_record_put(struct ch_text *out, const struct ch_layout *layout, const void *item);
// Fields that the record lacks become zero, and those that the layout lacks are passed over.
// Sets `overrun` if a value is out of range.
void ch_record_get(struct ch_cursor *in, const struct ch_layout *layout, size_t name_count,
                   void *item);

// Differences of block numbers, folded so that small ones of either sign make short varints.
static inline uint32_t ch_zigzag(uint32_t difference)
{
	return difference << 1 ^ -(difference >> 31);
}

static inline uint32_t ch_unzigzag(uint32_t folded)
{
	return folded >> 1 ^ -(folded & 1);
}
