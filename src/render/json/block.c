#include "src/render/json/block.h"

#include "src/render/json/json.h"

static json_t *json_owner(const struct ch_snapshot *snapshot, uint32_t owner)
{
	CH_AUTO_TEXT path = {0};
	return json_string(ch_owner_name(snapshot, owner, &path));
}

static json_t *json_extent(const struct ch_snapshot *snapshot, const struct ch_row *row,
                           struct ch_range extent)
{
	return json_pack("{so sI ss so so ss*}", "address", ch_json_address(extent.start), "size",
	                 (json_int_t)(extent.end - extent.start), "state", ch_state_name(row->state),
	                 "type", ch_json_text(ch_snapshot_text(snapshot, row->type)), "owner",
	                 json_owner(snapshot, row->owner), "pool",
	                 row->objects ? ch_snapshot_text(snapshot, row->pool) : NULL);
}

json_t *ch_json_block(const struct ch_snapshot *snapshot, ch_block block)
{
	if (block == CH_NO_BLOCK)
		return json_null();
	return json_extent(snapshot, ch_row_of(snapshot, block), ch_shown_extent(snapshot, block));
}

json_t *ch_json_slab(const struct ch_snapshot *snapshot, const struct ch_snapshot_slab *slab)
{
	return slab ? json_extent(snapshot, ch_snapshot_row(snapshot, slab->row), slab->extent)
	            : json_null();
}

// Sets `via` and `offset`, and returns the object.
static json_t *set_pointer(const struct ch_snapshot *snapshot, json_t *object, uint32_t edge)
{
	const struct ch_edges *edges = &snapshot->edges;
	bool is_in_block = edge < edges->first[snapshot->live.count];
	json_object_set_new(object, "via",
	                    edge == UINT32_MAX ? json_null() : json_owner(snapshot, edges->via[edge]));
	json_object_set_new(object, "offset",
	                    is_in_block ? json_integer((json_int_t)ch_edge_offset(snapshot, edge))
	                                : json_null());
	return object;
}

json_t *ch_json_reference(const struct ch_snapshot *snapshot, uint32_t edge)
{
	json_t *to = ch_json_block(snapshot, snapshot->edges.target[edge]);
	return set_pointer(snapshot, json_pack("{so}", "to", to), edge);
}

json_t *ch_json_referrer(const struct ch_snapshot *snapshot, uint32_t edge)
{
	json_t *from = ch_json_block(snapshot, ch_edge_source(snapshot, edge));
	return set_pointer(snapshot, json_pack("{so}", "from", from), edge);
}

json_t *ch_json_referrers(const struct ch_display *display, const struct ch_snapshot *snapshot,
                          const ch_edge_list *referrers)
{
	json_t *list = json_array();
	for (size_t i = 0; i < ch_display_limit(display, referrers->count); i++)
		json_array_append_new(list, ch_json_referrer(snapshot, referrers->items[i]));
	return list;
}

json_t *ch_json_steps(const struct ch_snapshot *snapshot, const ch_path *path)
{
	json_t *steps = json_array();
	CH_FOR_EACH (step, path) {
		json_t *object = set_pointer(snapshot, ch_json_block(snapshot, step->block), step->edge);
		json_object_set_new(object, "count", json_integer(step->count));
		json_array_append_new(steps, object);
	}
	return steps;
}

json_t *ch_json_stack(const struct ch_snapshot *snapshot, ch_block block)
{
	uint32_t number = ch_call_of(snapshot, block);
	json_t *frames = number ? json_array() : json_null();
	for (; number; number = snapshot->sites.calls.items[number].caller) {
		const struct ch_call *call = &snapshot->sites.calls.items[number];
		const struct ch_snapshot_frame *frame = &call->frame;
		json_array_append_new(
		    frames, json_pack("{so so so so so sb}", "function",
		                      ch_json_text(ch_snapshot_text(snapshot, frame->function)), "file",
		                      ch_json_text(ch_snapshot_text(snapshot, frame->file)), "line",
		                      frame->line ? json_integer(frame->line) : json_null(), "module",
		                      ch_json_text(ch_snapshot_text(snapshot, frame->module)), "offset",
		                      ch_json_address(call->offset), "inlined", (int)frame->inlined));
	}
	return frames;
}
