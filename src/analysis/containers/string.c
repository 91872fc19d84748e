// std::basic_string. Its characters hold no references, wherever they lie.
#include "src/analysis/containers/decoder.h"

struct string_layout {
	uint64_t data, length, capacity; // offsets
	uint64_t character;              // size
	ch_name name;
};

static void reach_buffer(struct ch_tracer *tracer, struct ch_queue *queue,
                         const struct ch_item *item, const struct ch_hit *hit)
{
	const struct string_layout *layout = queue->site->slot->layout;
	struct ch_storage storage = ch_buffer_storage(item, hit, layout->name);
	// libc++ rounds the capacity that it records down to an even number.
	storage.optional = layout->character;
	struct ch_view view;
	ch_claim_storage(tracer, queue, item, hit, &storage, &view);
}

static const struct ch_way buffer_way = {
    .reach = reach_buffer, .rank = CH_RANK_UNIQUE, .skips_content = true};
static const struct ch_way counted_buffer_way = {
    .reach = reach_buffer, .rank = CH_RANK_SHARED, .skips_content = true};

// `room` counts the terminator.
static void follow_buffer(struct ch_tracer *tracer, struct ch_site *site, struct ch_view view,
                          uint64_t room)
{
	const struct string_layout *layout = site->slot->layout;
	uint64_t data = ch_word_at(tracer, view, layout->data);
	uint64_t length = ch_word_at(tracer, view, layout->length);
	if (!ch_index_covers(tracer->index, data))
		return;
	if (length >= room || room > tracer->address_mask)
		ch_follow_word(tracer, site, view.address + layout->data, data);
	else
		ch_follow(tracer, site, &buffer_way, view.address + layout->data,
		          ch_buffer_item(data, (length + 1) * layout->character, room * layout->character));
}

static void scan_libstdcxx(struct ch_tracer *tracer, struct ch_site *site, struct ch_view view)
{
	const struct string_layout *layout = site->slot->layout;
	// A short string lies where a long one keeps its capacity.
	if (ch_word_at(tracer, view, layout->data) != view.address + layout->capacity)
		follow_buffer(tracer, site, view, ch_word_at(tracer, view, layout->capacity) + 1);
}

static void scan_libcxx(struct ch_tracer *tracer, struct ch_site *site, struct ch_view view)
{
	const struct string_layout *layout = site->slot->layout;
	uint64_t flagged = ch_word_at(tracer, view, layout->capacity);
	if (flagged & 1)
		follow_buffer(tracer, site, view, flagged - 1);
}

// Before C++11's ABI, strings share a buffer that starts with length, capacity and a count.
static void scan_copy_on_write(struct ch_tracer *tracer, struct ch_site *site, struct ch_view view)
{
	const struct string_layout *layout = site->slot->layout;
	uint64_t data = ch_word_at(tracer, view, 0), header = 3 * tracer->word;
	struct ch_view shared = {data - header, ch_index_bytes(tracer->index, data - header, header)};
	if (!shared.bytes || !ch_index_covers(tracer->index, shared.address))
		return;
	uint64_t length = ch_word_at(tracer, shared, 0);
	uint64_t capacity = ch_word_at(tracer, shared, tracer->word);
	if (length > capacity || capacity > tracer->address_mask ||
	    ch_index_find(tracer->index, data).offset != header)
		ch_follow_word(tracer, site, view.address, data);
	else
		ch_follow(tracer, site, &counted_buffer_way, view.address,
		          ch_buffer_item(shared.address, header + (length + 1) * layout->character,
		                         header + (capacity + 1) * layout->character));
}

static uint64_t character_size(const struct ch_type *type)
{
	const struct ch_type *character = ch_type_argument(type, 0);
	if (character && character->size && character->size <= 4)
		return character->size;
	const char *name = ch_type_name(type);
	return strstr(name, "16") ? 2 : strstr(name, "32") || strstr(name, "std::w") ? 4 : 1;
}

bool ch_decode_string(struct ch_tracer *tracer, struct ch_slot *slot)
{
	struct string_layout *layout = CH_NEW_LAYOUT(tracer, slot, struct string_layout);
	layout->character = character_size(slot->type);
	layout->name = ch_typer_part_name(&tracer->typer, slot->type, "buffer");
	uint64_t word = tracer->word;
	if (!slot->type->complete) {
		bool is_libcxx = tracer->typer.uses_libcxx;
		slot->scan = is_libcxx ? scan_libcxx : scan_libstdcxx;
		layout->length = word;
		*(is_libcxx ? &layout->data : &layout->capacity) = 2 * word;
		return true;
	}
	if (ch_field_find(slot->type, "_M_dataplus").type) {
		slot->scan = slot->size == word ? scan_copy_on_write : scan_libstdcxx;
		if (slot->size == word)
			return true;
		if (!ch_find_word(tracer, slot, "_M_string_length", &layout->length) ||
		    layout->length < word)
			return false;
		// The pointer ends _M_dataplus, whose class clang may only declare.
		layout->data = layout->length - word;
		return ch_find_word(tracer, slot, "_M_allocated_capacity", &layout->capacity);
	}
	// The alternate layout, with the data first, keeps its flag elsewhere.
	slot->scan = scan_libcxx;
	if (!ch_find_word(tracer, slot, "__l.__data_", &layout->data) ||
	    !ch_find_word(tracer, slot, "__l.__size_", &layout->length) || layout->length < word)
		return false;
	layout->capacity = layout->length - word;
	return layout->data > layout->length;
}
