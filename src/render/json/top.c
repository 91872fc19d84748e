#include "src/render/json/top.h"

#include "src/render/json/json.h"

static json_t *json_group(const struct ch_snapshot *snapshot, const struct ch_group *group,
                          enum ch_key key)
{
	json_t *row = ch_json_mixed_row(group->name, ch_mixed(group->tally, group->objects));
	json_object_set_new(row, "waste",
	                    key == CH_KEY_SIZE ? json_null() : json_integer(group->waste));
	if (key == CH_KEY_OWNER) {
		const struct ch_owner *owner = &snapshot->owners.items[group->owner];
		ch_json_set_declaration(row, ch_snapshot_text(snapshot, owner->declared_type),
		                        ch_snapshot_text(snapshot, owner->file), owner->line);
	} else if (key == CH_KEY_THREAD) {
		uint32_t thread = group->largest->thread;
		json_object_set_new(row, "thread_id",
		                    thread ? json_integer(snapshot->threads.items[thread - 1].id)
		                           : json_null());
	}
	return row;
}

static json_t *json_site(const struct ch_snapshot *snapshot, const struct ch_site_sum *sum,
                         bool by_line)
{
	const struct ch_snapshot_frame *frame = sum->frame;
	bool has_line = by_line && frame->file;
	json_t *row = ch_json_row(sum->name, sum->flat);
	json_object_update_new(
	    row,
	    json_pack("{so sn so so so}", "cumulative", ch_json_tally(sum->cumulative), "waste",
	              "function", ch_json_text(ch_snapshot_text(snapshot, frame->function)), "file",
	              ch_json_text(has_line ? ch_snapshot_text(snapshot, frame->file) : NULL), "line",
	              has_line ? json_integer(frame->line) : json_null()));
	return row;
}

json_t *ch_json_top_rows(const struct ch_display *display, const struct ch_top *top)
{
	json_t *rows = json_array();
	size_t count = top->sites ? top->sites->list.count : top->groups->list.count;
	for (size_t i = 0; i < ch_display_limit(display, count); i++) {
		json_t *row =
		    top->sites
		        ? json_site(top->snapshot, &top->sites->list.items[i], top->query.sites.by_line)
		        : json_group(top->snapshot, &top->groups->list.items[i], top->query.key);
		json_array_append_new(rows, row);
	}
	return rows;
}

json_t *ch_json_top_outside(const struct ch_display *display, const struct ch_top *top)
{
	if (!top->outside)
		return json_null();
	json_t *outside = ch_json_mixed(ch_totals_of(top->snapshot).outside), *rows = json_array();
	for (size_t i = 0; i < ch_display_limit(display, top->outside->list.count); i++)
		json_array_append_new(
		    rows, json_group(top->snapshot, &top->outside->list.items[i], top->query.key));
	json_object_set_new(outside, "rows", rows);
	return outside;
}

json_t *ch_json_top(const struct ch_display *display, const struct ch_top *top)
{
	json_t *result = ch_json_totals(display, top->snapshot);
	if (top->sites)
		ch_json_set_site_basis(result, top->snapshot, top->query.sites);
	else
		json_object_set_new(result, "by", json_string(ch_key_names[top->query.key]));
	json_object_set_new(result, "rows", ch_json_top_rows(display, top));
	json_object_set_new(result, "outside", ch_json_top_outside(display, top));
	return result;
}
