// std::vector. Only the elements before its end are scanned.
#include "src/analysis/containers/decoder.h"

struct vector_layout {
	uint64_t begin, end, limit; // offsets
	struct ch_element element;
	bool limit_counts_words;     // libc++'s vector<bool>
	bool has_undefined_elements; // they are taken for bytes
	ch_name name;
};

static void reach_buffer(struct ch_tracer *tracer, struct ch_queue *queue,
                         const struct ch_item *item, const struct ch_hit *hit)
{
	const struct vector_layout *layout = queue->site->slot->layout;
	struct ch_storage storage = ch_buffer_storage(item, hit, layout->name);
	storage.is_pooled = layout->element.is_pooled;
	// Caught while it moves, a vector may have only its other pointers in the new buffer.
	if (!ch_index_is_block_of(tracer->index, hit, storage.size)) {
		ch_follow_word(tracer, queue->site, 0, item->address + item->used);
		ch_follow_word(tracer, queue->site, 0, item->address + storage.size - 1);
	}
	struct ch_view view;
	if (!ch_claim_storage(tracer, queue, item, hit, &storage, &view))
		return;
	if (layout->has_undefined_elements)
		ch_scan_words(tracer, queue->site, view, item->used);
	else
		ch_scan_contents(tracer, queue->site, &layout->element, view,
		                 item->used / layout->element.size);
}

static const struct ch_way buffer_way = {.reach = reach_buffer, .rank = CH_RANK_UNIQUE};
static const struct ch_way bits_way = {
    .reach = reach_buffer, .rank = CH_RANK_UNIQUE, .skips_content = true};

static void scan_vector(struct ch_tracer *tracer, struct ch_site *site, struct ch_view view)
{
	const struct vector_layout *layout = site->slot->layout;
	uint64_t begin = ch_word_at(tracer, view, layout->begin);
	uint64_t end = ch_word_at(tracer, view, layout->end);
	uint64_t limit = ch_word_at(tracer, view, layout->limit);
	if (!begin || begin > end || end > limit || begin == limit ||
	    (end - begin) % layout->element.size || (limit - begin) % layout->element.size)
		ch_scan_untyped(tracer, site, view);
	else
		ch_follow(tracer, site, &buffer_way, view.address + layout->begin,
		          ch_buffer_item(begin, end - begin, limit - begin));
}

static void scan_bits(struct ch_tracer *tracer, struct ch_site *site, struct ch_view view)
{
	const struct vector_layout *layout = site->slot->layout;
	uint64_t begin = ch_word_at(tracer, view, layout->begin);
	uint64_t end = ch_word_at(tracer, view, layout->end);
	uint64_t limit = ch_word_at(tracer, view, layout->limit);
	uint64_t capacity = layout->limit_counts_words ? limit * tracer->word : limit - begin;
	uint64_t used = layout->limit_counts_words ? end / 8 : end - begin;
	if (!begin || used > capacity)
		ch_scan_untyped(tracer, site, view);
	else
		ch_follow(tracer, site, &bits_way, view.address + layout->begin,
		          ch_buffer_item(begin, used, capacity));
}

bool ch_decode_vector(struct ch_tracer *tracer, struct ch_slot *slot)
{
	struct vector_layout *layout = CH_NEW_LAYOUT(tracer, slot, struct vector_layout);
	layout->name = ch_typer_part_name(&tracer->typer, slot->type, "buffer");
	if (!ch_element_of(tracer, slot->type, &layout->element)) {
		// Compilers leave a class such as std::runtime_error to its own library's DWARF.
		if (!layout->element.value || layout->element.value->complete)
			return false;
		layout->has_undefined_elements = true;
		layout->element.size = 1;
	}
	bool is_bits = layout->element.value->kind == CH_TYPE_BOOL;
	layout->element.is_pooled &= !is_bits;
	slot->scan = is_bits ? scan_bits : scan_vector;
	layout->limit_counts_words = is_bits && ch_field_find(slot->type, "__size_").type;
	return ch_find_word(tracer, slot, "_M_start|__begin_", &layout->begin) &&
	       ch_find_word(tracer, slot, is_bits ? "_M_finish|__size_" : "_M_finish|__end_",
	                    &layout->end) &&
	       ch_find_word(tracer, slot, "_M_end_of_storage|__end_cap_|__cap_alloc_|__cap_",
	                    &layout->limit);
}
