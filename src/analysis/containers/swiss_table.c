// Abseil's hash maps and sets. One block has a control byte for each slot, and then the slots. Only
// those whose byte has its high bit clear are in use.
#include "src/analysis/containers/decoder.h"

struct table_layout {
	uint64_t control, slots, capacity; // offsets
	struct ch_element element;
	ch_name name;
};

// An item's `used` is the capacity, and its `spare` is the offset of the slots.
static void reach_table(struct ch_tracer *tracer, struct ch_queue *queue,
                        const struct ch_item *item, const struct ch_hit *hit)
{
	const struct table_layout *layout = queue->site->slot->layout;
	uint64_t size = layout->element.size;
	struct ch_storage storage = {.size = item->spare + item->used * size, .name = layout->name};
	struct ch_view view;
	if (!ch_claim_storage(tracer, queue, item, hit, &storage, &view))
		return;
	for (uint64_t i = 0; i < item->used; i++) {
		if (view.bytes[i] & 0x80)
			ch_class_of(tracer, hit->block)->waste += size;
		else
			ch_scan_contents(tracer, queue->site, &layout->element,
			                 ch_view_at(view, item->spare + i * size), 1);
	}
}

static const struct ch_way table_way = {.reach = reach_table, .rank = CH_RANK_UNIQUE};

static void scan_table(struct ch_tracer *tracer, struct ch_site *site, struct ch_view view)
{
	const struct table_layout *layout = site->slot->layout;
	uint64_t control = ch_word_at(tracer, view, layout->control);
	uint64_t offset = ch_word_at(tracer, view, layout->slots) - control;
	uint64_t capacity = ch_word_at(tracer, view, layout->capacity);
	if (!capacity || capacity & (capacity + 1) || offset <= capacity || offset > UINT32_MAX)
		ch_scan_untyped(tracer, site, view);
	else
		ch_follow(tracer, site, &table_way, view.address + layout->control,
		          (struct ch_item){.address = control, .used = capacity, .spare = offset});
}

bool ch_decode_swiss_table(struct ch_tracer *tracer, struct ch_slot *slot)
{
	struct table_layout *layout = CH_NEW_LAYOUT(tracer, slot, struct table_layout);
	const struct ch_type *slots = ch_field_find(slot->type, "slots_").type;
	if (!slots || slots->kind != CH_TYPE_POINTER)
		return false;
	const struct ch_type *held = ch_type_target(slots);
	if (ch_starts_with(slot->type->bare_name, "absl::node_"))
		layout->element = (struct ch_element){.value = held, .size = tracer->word};
	else if (!ch_element_of(tracer, slot->type, &layout->element))
		return false;
	layout->name = ch_typer_part_name(&tracer->typer, slot->type, "buffer");
	slot->scan = scan_table;
	return layout->element.size == ch_facts(&tracer->typer, held)->size &&
	       layout->element.size <= UINT32_MAX &&
	       ch_find_word(tracer, slot, "ctrl_", &layout->control) &&
	       ch_find_word(tracer, slot, "slots_", &layout->slots) &&
	       ch_find_word(tracer, slot, "capacity_", &layout->capacity);
}
