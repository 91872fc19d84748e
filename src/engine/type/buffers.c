// Containers whose elements lie side by side: in one buffer, or in the segments of a deque. Only
// the elements in use are scanned.
#include "src/engine/type/in_place.h"
#include "src/engine/type/storage.h"

// A long buffer is scanned in parts, so that few of its pointers wait at once.
enum {
	ELEMENTS_AT_ONCE = 4096
};

// Sizes are in bytes, and offsets count from the first element.
struct buffer {
	uint64_t start, header;
	uint64_t first, used, room;
	uint64_t control; // the address of a byte for each element, or 0
};

// For a plain buffer, a pointer's `used` is the bytes in use and its `spare` the bytes to spare.
// For any other, `spare` is this, and `used` points to a `struct buffer`.
#define HAS_RECORD UINT32_MAX

static const struct ch_container *layout_of(const struct ch_pointer *pointer)
{
	return pointer->place->slot->layout;
}

static struct buffer buffer_of(const struct ch_pointer *pointer)
{
	if (pointer->spare != HAS_RECORD)
		return (struct buffer){.used = pointer->used, .room = pointer->used + pointer->spare};
	const struct buffer *record;
	memcpy(&record, &pointer->used, sizeof(record));
	return *record;
}

static struct ch_storage storage_of(const struct ch_container *layout, const struct buffer *buffer)
{
	return (struct ch_storage){.size = buffer->header + buffer->room,
	                           .slack = layout->slack,
	                           .waste = buffer->room - buffer->used,
	                           .name = layout->storage_name,
	                           .is_text = layout->element.is_text,
	                           .is_pooled = layout->is_pooled};
}

void ch_reach_text(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                   const struct ch_hit *hit)
{
	struct buffer buffer = buffer_of(pointer);
	struct ch_storage storage = storage_of(layout_of(pointer), &buffer);
	struct ch_view view;
	ch_enter_storage(scanner, pointer, hit, &storage, &view);
}

static void scan_part(struct ch_scanner *scanner, struct ch_slot_place *place, struct ch_view view,
                      uint64_t bytes)
{
	const struct ch_element *element = &place->slot->layout->element;
	uint64_t now = ELEMENTS_AT_ONCE * element->size;
	bool is_own_block = scanner->source.vertex == scanner->source.block;
	if (bytes > now && is_own_block &&
	    scanner->options->watched.start == scanner->options->watched.end && element->value &&
	    ch_plan_of(scanner->catalog, element->value)->has_types) {
		ch_worklist_put(scanner, CH_TURN_OWNING,
		                (struct ch_pointer){.address = view.address + now,
		                                    .used = bytes - now,
		                                    .place = place,
		                                    .way = CH_WAY_MORE_ELEMENTS});
		bytes = now;
	}
	ch_scan_contents(scanner, place, view, bytes / element->size);
}

// Its `used` is the bytes that are left.
void ch_reach_more_elements(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                            const struct ch_hit *hit)
{
	ch_enter(scanner, hit->block, hit);
	const uint8_t *bytes = ch_index_bytes(scanner->index, pointer->address, pointer->used);
	if (bytes)
		scan_part(scanner, pointer->place, (struct ch_view){pointer->address, bytes},
		          pointer->used);
}

typedef void part_scanner(struct ch_scanner *scanner, struct ch_slot_place *place,
                          struct ch_view view, uint64_t bytes);

// The view starts at the first element. Returns the bytes of the elements that are not in use.
static uint64_t scan_in_use(struct ch_scanner *scanner, struct ch_slot_place *place,
                            struct ch_view view, const struct buffer *buffer, part_scanner *scan)
{
	if (!buffer->control) {
		uint64_t before_wrap = CH_MIN(buffer->used, buffer->room - buffer->first);
		scan(scanner, place, ch_view_at(view, buffer->first), before_wrap);
		if (buffer->used > before_wrap)
			scan(scanner, place, view, buffer->used - before_wrap);
		return buffer->room - buffer->used;
	}
	const struct ch_container *layout = place->slot->layout;
	uint64_t size = layout->element.size, count = buffer->room / size, waste = 0;
	const uint8_t *control = ch_index_bytes(scanner->index, buffer->control, count);
	for (uint64_t i = 0; i < count; i++) {
		if (!control || (control[i] & layout->mask) == layout->full)
			scan(scanner, place, ch_view_at(view, i * size), size);
		else
			waste += size;
	}
	return waste;
}

void ch_reach_buffer(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                     const struct ch_hit *hit)
{
	struct buffer buffer = buffer_of(pointer);
	struct ch_storage storage = storage_of(layout_of(pointer), &buffer);
	// Caught while it moves, a vector may have only its other pointers in the new buffer.
	if (!ch_index_is_block_of(scanner->index, hit, storage.size) && layout_of(pointer)->end) {
		ch_follow_beside(scanner, pointer, pointer->address + buffer.used);
		ch_follow_beside(scanner, pointer, pointer->address + storage.size - 1);
	}
	struct ch_view view;
	if (!ch_enter_storage(scanner, pointer, hit, &storage, &view))
		return;
	if (buffer.header)
		ch_scan_words(scanner, ch_own_words(scanner), view, buffer.header);
	uint64_t waste =
	    scan_in_use(scanner, pointer->place, ch_view_at(view, buffer.header), &buffer, scan_part);
	if (buffer.control && scanner->source.vertex == hit->block)
		ch_set_waste(scanner, hit->block, waste);
}

// False if its members contradict each other.
static bool read_buffer(const struct ch_container *layout, struct ch_view view,
                        struct buffer *buffer)
{
	uint64_t size = layout->element.size;
	if (layout->end) {
		buffer->used = ch_evaluate(layout->end, view) - buffer->start;
		buffer->room =
		    layout->limit ? ch_evaluate(layout->limit, view) - buffer->start : buffer->used;
		if (size > 1 && (buffer->used % size || buffer->room % size))
			return false;
	} else {
		uint64_t length = ch_evaluate(layout->length ? layout->length : layout->capacity, view);
		uint64_t capacity = layout->capacity ? ch_evaluate(layout->capacity, view) : length;
		if (__builtin_mul_overflow(length, size, &buffer->used) ||
		    __builtin_mul_overflow(capacity, size, &buffer->room))
			return false;
	}
	if (layout->first && buffer->room)
		buffer->first = ch_evaluate(layout->first, view) % (buffer->room / size) * size;
	if (layout->header)
		buffer->header = ch_evaluate(layout->header, view);
	if (layout->control)
		buffer->control = ch_evaluate(layout->control, view);
	return buffer->used <= buffer->room && buffer->room && !(buffer->room >> CH_ADDRESS_BITS) &&
	       !(buffer->header >> CH_ADDRESS_BITS) && buffer->header <= buffer->start;
}

static void scan_elements_inside(struct ch_scanner *scanner, struct ch_slot_place *place,
                                 struct ch_view view, uint64_t bytes)
{
	const struct ch_element *element = &place->slot->layout->element;
	if (!element->value) {
		ch_scan_words(scanner, place, view, bytes);
		return;
	}
	struct ch_scope *values = ch_scope_in_place(scanner, place, false);
	if (!element->key) {
		ch_scan_elements(scanner, values, view, bytes / element->size, false);
		return;
	}
	struct ch_scope *keys = ch_scope_in_place(scanner, place, true);
	for (uint64_t at = 0; at < bytes; at += element->size) {
		ch_scan(scanner, keys, ch_view_at(view, at));
		ch_scan(scanner, values, ch_view_at(view, at + element->value_offset));
	}
}

// A small buffer, or the payload after a header, lies in what is being scanned.
static void scan_inside(struct ch_scanner *scanner, struct ch_slot_place *place,
                        struct ch_view view, const struct buffer *buffer, uint64_t end)
{
	const struct ch_container *layout = place->slot->layout;
	uint64_t size = buffer->first || buffer->control ? buffer->room : buffer->used;
	bool fits = size <= end - buffer->start;
	ch_container_found(layout, fits ? CH_FOUND_FIT : CH_FOUND_CONTRADICTION);
	if (layout->element.is_text)
		return;
	struct ch_view elements = {buffer->start, ch_index_bytes(scanner->index, buffer->start, size)};
	if (!elements.bytes || !fits || !ch_in_place_begin(scanner, size)) {
		ch_scan_untyped(scanner, place, view);
		return;
	}
	scan_in_use(scanner, place, elements, buffer, scan_elements_inside);
	ch_in_place_end(scanner);
}

void ch_scan_buffer(struct ch_scanner *scanner, struct ch_slot_place *place, struct ch_view view)
{
	const struct ch_container *layout = place->slot->layout;
	bool is_text = layout->element.is_text;
	struct buffer buffer = {.start = ch_evaluate(layout->addresses[0], view)};
	if (is_text && !ch_index_covers(scanner->index, buffer.start))
		return;
	if (!buffer.start || !read_buffer(layout, view, &buffer)) {
		if (buffer.start && (buffer.used || buffer.room))
			ch_container_found(layout, CH_FOUND_CONTRADICTION);
		ch_scan_untyped(scanner, place, view);
		return;
	}
	uint64_t end = ch_range_contains(scanner->source.extent, view.address) && !layout->is_pooled
	                   ? scanner->source.extent.end
	                   : view.address + place->slot->size;
	if (buffer.start - view.address < end - view.address) {
		scan_inside(scanner, place, view, &buffer, end);
		return;
	}
	struct ch_pointer pointer = {.address = buffer.start - buffer.header,
	                             .used = buffer.used,
	                             .spare = buffer.room - buffer.used,
	                             .place = place,
	                             .way = is_text ? CH_WAY_TEXT : CH_WAY_BUFFER};
	if (buffer.header | buffer.first | buffer.control || buffer.room - buffer.used >= HAS_RECORD) {
		pointer.used = (uintptr_t)ch_arena_copy(&scanner->pass_arena, &buffer, 1, sizeof(buffer));
		pointer.spare = HAS_RECORD;
	}
	ch_follow(scanner, CH_TURN_OWNING, view.address + ch_first_offset(layout->addresses[0]),
	          pointer);
}

// Offsets count from the start of the first segment.
struct segments {
	uint64_t entries, count, map_size;
	uint64_t from, to;
};

// Its `used` is the bytes in use, and its `spare` where they start.
void ch_reach_segment(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                      const struct ch_hit *hit)
{
	const struct ch_container *layout = layout_of(pointer);
	struct ch_storage storage = {.size = layout->per_segment * layout->element.size,
	                             .name = layout->storage_name,
	                             .is_pooled = layout->is_pooled};
	struct ch_view view;
	if (ch_enter_storage(scanner, pointer, hit, &storage, &view))
		ch_scan_contents(scanner, pointer->place, ch_view_at(view, pointer->spare),
		                 pointer->used / layout->element.size);
}

// Its `used` points to a `struct segments`.
void ch_reach_map(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                  const struct ch_hit *hit)
{
	const struct ch_container *layout = layout_of(pointer);
	const struct segments *segments;
	memcpy(&segments, &pointer->used, sizeof(segments));
	struct ch_storage storage = {
	    .size = segments->map_size, .name = layout->index_name, .is_pooled = layout->is_pooled};
	struct ch_view map;
	if (!ch_enter_storage(scanner, pointer, hit, &storage, &map))
		return;
	uint64_t size = layout->per_segment * layout->element.size;
	for (uint64_t i = 0; i < segments->count; i++) {
		uint64_t at = segments->entries - map.address + i * scanner->word, base = i * size;
		uint64_t from = CH_MAX(segments->from, base), to = CH_MIN(segments->to, base + size);
		struct ch_pointer segment = {.address = ch_word_at(scanner, map, at),
		                             .way = CH_WAY_SEGMENT};
		if (from < to) {
			segment.used = to - from;
			segment.spare = from - base;
		}
		ch_follow_within(scanner, pointer, map.address + at, segment);
	}
}

void ch_scan_segments(struct ch_scanner *scanner, struct ch_slot_place *place, struct ch_view view)
{
	const struct ch_container *layout = place->slot->layout;
	uint64_t size = layout->element.size, map = ch_evaluate(layout->map, view);
	uint64_t capacity = ch_evaluate(layout->capacity, view),
	         count = ch_evaluate(layout->count, view);
	uint64_t first = layout->first ? ch_evaluate(layout->first, view) : 0;
	uint64_t length = ch_evaluate(layout->length, view);
	uint64_t entries = ch_evaluate(layout->addresses[0], view), skipped = entries - map;
	struct ch_hit hit = ch_index_find(scanner->index, map);
	bool is_sound = map && capacity <= UINT32_MAX && skipped / scanner->word <= capacity &&
	                skipped % scanner->word == 0 && count <= capacity - skipped / scanner->word &&
	                first <= count * layout->per_segment &&
	                length <= count * layout->per_segment - first;
	if (!is_sound || !ch_index_is_block_of(scanner->index, &hit, capacity * scanner->word))
		ch_scan_untyped(scanner, place, view);
	if (!is_sound)
		return;
	struct segments segments = {entries, count, capacity * scanner->word, first * size,
	                            (first + length) * size};
	ch_follow(scanner, CH_TURN_OWNING, view.address + ch_first_offset(layout->map),
	          (struct ch_pointer){.address = map,
	                              .used = (uintptr_t)ch_arena_copy(&scanner->pass_arena, &segments,
	                                                               1, sizeof(segments)),
	                              .place = place,
	                              .way = CH_WAY_MAP});
}
