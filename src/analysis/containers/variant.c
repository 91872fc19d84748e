// std::optional and std::variant: a value at the start, and an index that says which, if any.
#include "src/analysis/containers/decoder.h"

struct variant_layout {
	uint64_t index, index_size;
	bool is_optional;
};

static void scan_variant(struct ch_tracer *tracer, struct ch_site *site, struct ch_view view)
{
	const struct variant_layout *layout = site->slot->layout;
	uint64_t index = ch_load(view.bytes + layout->index, layout->index_size);
	if (layout->is_optional && !index--)
		return;
	ch_scan_value(tracer, site, ch_type_argument(site->slot->type, index), view, layout->index);
}

static bool decode(struct ch_tracer *tracer, struct ch_slot *slot, const char *index,
                   bool is_optional)
{
	struct ch_field field = ch_field_find(slot->type, index);
	if (!field.type || !field.type->size || field.type->size > 8)
		return false;
	*CH_NEW_LAYOUT(tracer, slot, struct variant_layout) =
	    (struct variant_layout){field.offset, field.type->size, is_optional};
	slot->scan = scan_variant;
	return true;
}

bool ch_decode_optional(struct ch_tracer *tracer, struct ch_slot *slot)
{
	return decode(tracer, slot, "_M_engaged|__engaged_", true);
}

bool ch_decode_variant(struct ch_tracer *tracer, struct ch_slot *slot)
{
	return decode(tracer, slot, "_M_index|__index", false);
}

// What a promise was given. Only the value is the slot, so the exception before it is still
// scanned.
bool ch_decode_future_result(struct ch_tracer *tracer, struct ch_slot *slot)
{
	struct ch_field storage = ch_field_find(slot->type, "_M_storage");
	if (!storage.type || !decode(tracer, slot, "_M_initialized", true))
		return false;
	struct variant_layout *layout = (struct variant_layout *)slot->layout;
	if (layout->index < storage.offset)
		return false;
	layout->index -= storage.offset;
	slot->offset += storage.offset;
	slot->size -= storage.offset;
	return true;
}
