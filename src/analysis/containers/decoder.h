// What the decoders share.
//
// A decoder finds a container's members by name in DWARF, for libstdc++ and libc++ alike. The
// links at the start of a node are fixed by each library's ABI. Where the members contradict each
// other, or a block is not the size that they imply, the words are followed as untyped.
#pragma once

#include "src/analysis/trace/agenda.h"
#include "src/analysis/trace/claim.h"
#include "src/analysis/trace/pointer.h"
#include "src/analysis/trace/scan.h"
#include "src/analysis/types/layout.h"

// Sets the slot's scanner and layout. False if DWARF lacks something that it needs.
typedef bool ch_decoder(struct ch_tracer *tracer, struct ch_slot *slot);

ch_decoder ch_decode_string, ch_decode_vector, ch_decode_deque;
ch_decoder ch_decode_list, ch_decode_forward_list, ch_decode_tree, ch_decode_hash_table;
ch_decoder ch_decode_unique_ptr, ch_decode_shared_ptr, ch_decode_weak_ptr;
ch_decoder ch_decode_control_block, ch_decode_control_block_with_object;
ch_decoder ch_decode_function, ch_decode_any, ch_decode_optional, ch_decode_variant;
ch_decoder ch_decode_future_result, ch_decode_swiss_table;

#define CH_NEW_LAYOUT(tracer, slot, type)                                                          \
	((type *)((slot)->layout = CH_ARENA_NEW(&(tracer)->arena, type)))

// Finds a member (see ch_field_find) that has room for a word inside the slot.
bool ch_find_word(const struct ch_tracer *tracer, const struct ch_slot *slot, const char *path,
                  uint64_t *offset);

// What a container holds.
struct ch_element {
	const struct ch_type *key; // NULL unless it is a map
	const struct ch_type *value;
	uint64_t value_offset, size, alignment;
	bool is_pooled;
};

bool ch_element_of(struct ch_tracer *tracer, const struct ch_type *container,
                   struct ch_element *element);

// Scans elements that lie side by side; only a container with no key has more than one.
void ch_scan_contents(struct ch_tracer *tracer, struct ch_site *site,
                      const struct ch_element *element, struct ch_view view, uint64_t count);

// Scans a value of a type that is only known now, inside the slot. If it has no room there, the
// bytes are scanned as words.
void ch_scan_value(struct ch_tracer *tracer, struct ch_site *site, const struct ch_type *type,
                   struct ch_view view, uint64_t room);

// An item for a buffer, with the bytes in use and the bytes to spare.
static inline struct ch_item ch_buffer_item(uint64_t address, uint64_t used, uint64_t capacity)
{
	return (struct ch_item){address, used, CH_MIN(capacity - used, UINT32_MAX), 0};
}

// An item's spare bytes saturate, so a huge buffer is taken to fill its block.
static inline struct ch_storage ch_buffer_storage(const struct ch_item *item,
                                                  const struct ch_hit *hit, ch_name name)
{
	uint64_t size = item->used + item->spare;
	if (item->spare == UINT32_MAX)
		size = CH_MAX(size, hit->size);
	return (struct ch_storage){.size = size, .waste = size - item->used, .name = name};
}
