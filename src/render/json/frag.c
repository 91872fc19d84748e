#include "src/render/json/frag.h"

#include "src/query/memory.h"
#include "src/render/json/json.h"
#include "src/render/wording.h"

static const char *const kind_names[CH_RUN_KIND_COUNT] = {
    [CH_RUN_SLAB] = "slab",   [CH_RUN_LARGE] = "large", [CH_RUN_SPARE] = "spare",
    [CH_RUN_MIXED] = "mixed", [CH_RUN_OTHER] = "other",
};

// Where an allocator keeps no record, only resident pages prove that memory was given back.
static json_t *json_returned(const struct ch_snapshot *snapshot, const struct ch_usage *row)
{
	if (row->is_released_known)
		return json_integer(row->released);
	bool is_proved = row->is_returned_known && snapshot->account.used_basis == CH_USED_RESIDENT;
	return is_proved ? json_integer(row->returned) : json_null();
}

static json_t *json_usage(const struct ch_snapshot *snapshot, const struct ch_usage *row)
{
	return json_pack("{so so so so so so}", "live", ch_json_tally(row->live), "cached",
	                 ch_json_tally(row->cached), "free", ch_json_tally(row->free), "returned",
	                 json_returned(snapshot, row), "kept",
	                 row->is_returned_known ? json_integer(row->free.bytes - row->returned)
	                                        : json_null(),
	                 "pinned", ch_json_tally(row->pinned));
}

static json_t *json_class(const struct ch_usage *row)
{
	CH_AUTO_FREE char *name = ch_size_class_name(row);
	return json_pack("{ss ss so}", "name", name, "kind", kind_names[row->kind], "size",
	                 row->key ? json_integer(row->key) : json_null());
}

static json_t *json_arena(const struct ch_usage *row)
{
	CH_AUTO_FREE char *name = ch_arena_name(row);
	bool has_number = row->kind != CH_RUN_OTHER && row->key != CH_NO_ARENA;
	return json_pack("{ss so}", "name", name, "arena",
	                 has_number ? json_integer(row->key) : json_null());
}

static json_t *json_table(const struct ch_display *display, const struct ch_snapshot *snapshot,
                          const ch_usages *rows, uint32_t allocator,
                          json_t *(*key_of)(const struct ch_usage *))
{
	json_t *table = json_array();
	size_t shown = ch_display_limit(display, rows->count);
	CH_FOR_EACH (row, rows) {
		if (row->allocator != allocator || json_array_size(table) == shown)
			continue;
		json_t *object = key_of(row);
		json_object_update_new(object, json_usage(snapshot, row));
		json_array_append_new(table, object);
	}
	return table;
}

json_t *ch_json_fragmentation(const struct ch_display *display, const struct ch_snapshot *snapshot)
{
	const struct ch_fragmentation *known = &snapshot->fragmentation;
	if (!known->is_known)
		return json_null();
	json_t *allocators = json_array(), *owners = json_array();
	for (uint32_t number = 0; number < snapshot->allocators.count; number++) {
		struct ch_usage total = ch_usage_total(snapshot, number);
		json_array_append_new(
		    allocators,
		    json_pack("{ss so so so}", "name",
		              ch_snapshot_text(snapshot, snapshot->allocators.items[number].name), "total",
		              json_usage(snapshot, &total), "classes",
		              json_table(display, snapshot, &known->classes, number, json_class), "arenas",
		              json_table(display, snapshot, &known->arenas, number, json_arena)));
	}
	for (size_t i = 0; i < ch_display_limit(display, known->pinners.count); i++) {
		const struct ch_pinner *pinner = &known->pinners.items[i];
		json_t *row = ch_json_row(
		    pinner->owner ? ch_snapshot_text(snapshot, pinner->owner) : "(other)", pinner->blocks);
		json_object_set_new(row, "type", ch_json_text(ch_snapshot_text(snapshot, pinner->type)));
		json_object_set_new(row, "pinned", json_integer(pinner->pinned));
		json_array_append_new(owners, row);
	}
	struct ch_usage total = ch_usage_total(snapshot, CH_ALL_ALLOCATORS);
	return json_pack("{so so so}", "total", json_usage(snapshot, &total), "allocators", allocators,
	                 "owners", owners);
}

json_t *ch_json_frag(const struct ch_display *display, const struct ch_snapshot *snapshot)
{
	json_t *result = ch_json_totals(display, snapshot);
	json_object_set_new(result, "fragmentation", ch_json_fragmentation(display, snapshot));
	return result;
}
