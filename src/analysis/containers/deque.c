// std::deque: a map of pointers to buffers of one size. Both libraries reduce to a run of map
// entries, and a range of live elements counted from the start of the first buffer.
#include "src/analysis/containers/decoder.h"

struct deque_layout {
	bool is_libcxx;
	uint64_t map, map_size; // libc++ has the map's end in place of its size
	uint64_t first_entry, last_entry;
	uint64_t start, finish; // libstdc++: pointers; libc++: an index and a count
	uint64_t buffer_size;
	struct ch_element element;
	ch_name map_name, buffer_name;
};

struct deque {
	uint64_t map, map_size;
	uint64_t entries, entry_count;
	uint64_t from, to; // bytes
};

// An item's `used` is the live bytes in the buffer, and its `spare` where they start.
static void reach_buffer(struct ch_tracer *tracer, struct ch_queue *queue,
                         const struct ch_item *item, const struct ch_hit *hit)
{
	const struct deque_layout *layout = queue->site->slot->layout;
	struct ch_storage storage = {.size = layout->buffer_size,
	                             .name = layout->buffer_name,
	                             .is_pooled = layout->element.is_pooled};
	struct ch_view view;
	if (ch_claim_storage(tracer, queue, item, hit, &storage, &view))
		ch_scan_contents(tracer, queue->site, &layout->element, ch_view_at(view, item->spare),
		                 item->used / layout->element.size);
}

static const struct ch_way buffer_way = {.reach = reach_buffer, .rank = CH_RANK_UNIQUE};

static bool read_libstdcxx(struct ch_tracer *tracer, const struct deque_layout *layout,
                           struct ch_view view, struct deque *deque)
{
	const struct ch_memory *memory = tracer->index->memory;
	uint64_t last_entry = ch_word_at(tracer, view, layout->last_entry), first, last;
	deque->map_size = ch_word_at(tracer, view, layout->map_size) * tracer->word;
	deque->entry_count = (last_entry - deque->entries) / tracer->word + 1;
	if (!ch_memory_word(memory, deque->entries, &first) ||
	    !ch_memory_word(memory, last_entry, &last))
		return false;
	deque->from = ch_word_at(tracer, view, layout->start) - first;
	uint64_t in_last = ch_word_at(tracer, view, layout->finish) - last;
	deque->to = (deque->entry_count - 1) * layout->buffer_size + in_last;
	return deque->from < layout->buffer_size && in_last < layout->buffer_size;
}

static bool read_deque(struct ch_tracer *tracer, const struct deque_layout *layout,
                       struct ch_view view, struct deque *deque)
{
	deque->map = ch_word_at(tracer, view, layout->map);
	deque->entries = ch_word_at(tracer, view, layout->first_entry);
	if (layout->is_libcxx) {
		deque->map_size = ch_word_at(tracer, view, layout->map_size) - deque->map;
		deque->entry_count =
		    (ch_word_at(tracer, view, layout->last_entry) - deque->entries) / tracer->word;
		deque->from = ch_word_at(tracer, view, layout->start) * layout->element.size;
		deque->to = deque->from + ch_word_at(tracer, view, layout->finish) * layout->element.size;
	} else if (!read_libstdcxx(tracer, layout, view, deque)) {
		return false;
	}
	uint64_t skipped = deque->entries - deque->map;
	return deque->map && skipped <= deque->map_size && deque->entry_count <= UINT32_MAX &&
	       deque->entry_count <= (deque->map_size - skipped) / tracer->word &&
	       deque->from <= deque->to && deque->to <= deque->entry_count * layout->buffer_size &&
	       deque->from % layout->element.size == 0;
}

// An item's `used` is the address of the deque itself.
static void reach_map(struct ch_tracer *tracer, struct ch_queue *queue, const struct ch_item *item,
                      const struct ch_hit *hit)
{
	const struct ch_slot *slot = queue->site->slot;
	const struct deque_layout *layout = slot->layout;
	struct ch_view whole = {item->used, ch_index_bytes(tracer->index, item->used, slot->size)};
	struct deque deque;
	if (!whole.bytes || !read_deque(tracer, layout, whole, &deque))
		return;
	struct ch_storage storage = {
	    .size = deque.map_size, .name = layout->map_name, .is_pooled = layout->element.is_pooled};
	if (!ch_index_is_block_of(tracer->index, hit, storage.size))
		ch_scan_untyped(tracer, queue->site, whole);
	struct ch_view map;
	if (!ch_claim_storage(tracer, queue, item, hit, &storage, &map))
		return;
	for (uint64_t i = 0; i < deque.entry_count; i++) {
		uint64_t at = deque.entries - deque.map + i * tracer->word, base = i * layout->buffer_size;
		uint64_t from = CH_MAX(deque.from, base), to = CH_MIN(deque.to, base + layout->buffer_size);
		struct ch_item buffer = {.address = ch_word_at(tracer, map, at)};
		if (from < to) {
			buffer.used = to - from;
			buffer.spare = from - base;
		}
		ch_follow(tracer, queue->site, &buffer_way, map.address + at, buffer);
	}
}

static const struct ch_way map_way = {.reach = reach_map, .rank = CH_RANK_UNIQUE};

static void scan_deque(struct ch_tracer *tracer, struct ch_site *site, struct ch_view view)
{
	const struct deque_layout *layout = site->slot->layout;
	struct deque deque;
	if (view.address && read_deque(tracer, layout, view, &deque))
		ch_follow(tracer, site, &map_way, view.address + layout->map,
		          (struct ch_item){.address = deque.map, .used = view.address});
	else
		ch_scan_untyped(tracer, site, view);
}

bool ch_decode_deque(struct ch_tracer *tracer, struct ch_slot *slot)
{
	struct deque_layout *layout = CH_NEW_LAYOUT(tracer, slot, struct deque_layout);
	slot->scan = scan_deque;
	layout->map_name = ch_typer_part_name(&tracer->typer, slot->type, "map");
	layout->buffer_name = ch_typer_part_name(&tracer->typer, slot->type, "buffer");
	if (!ch_element_of(tracer, slot->type, &layout->element))
		return false;
	layout->is_libcxx = ch_field_find(slot->type, "__map_").type;
	uint64_t size = layout->element.size;
	layout->buffer_size =
	    size * (layout->is_libcxx ? CH_MAX(4096 / size, 16) : CH_MAX(512 / size, 1));
	return layout->buffer_size <= UINT32_MAX &&
	       ch_find_word(tracer, slot, "_M_map|__map_.__first_|__map_.__front_cap_", &layout->map) &&
	       ch_find_word(tracer, slot,
	                    "_M_map_size|__map_.__end_cap_|__map_.__cap_|__map_.__back_cap_",
	                    &layout->map_size) &&
	       ch_find_word(tracer, slot, "_M_start._M_node|__map_.__begin_", &layout->first_entry) &&
	       ch_find_word(tracer, slot, "_M_finish._M_node|__map_.__end_", &layout->last_entry) &&
	       ch_find_word(tracer, slot, "_M_start._M_cur|__start_", &layout->start) &&
	       ch_find_word(tracer, slot, "_M_finish._M_cur|__size_", &layout->finish);
}
