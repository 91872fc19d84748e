#include "src/render/json/tree.h"

#include "src/render/account_wording.h"
#include "src/render/json/account.h"
#include "src/render/json/json.h"

// Its recursion is bounded by the depth of the tree.
static json_t *json_node(const struct ch_outline *outline, const struct ch_tree_node *node,
                         size_t depth)
{
	struct ch_cut cut = ch_outline_cut(outline, node, depth);
	json_t *object = ch_json_mixed_row(node->path,
	                                   ch_mixed(node->sums->total, node->sums->total_objects)),
	       *children = json_array();
	for (size_t i = 0; i < cut.shown; i++)
		json_array_append_new(children, json_node(outline, node->children.items[i], depth + 1));
	json_object_set_new(object, "label", json_string(node->label));
	json_object_set_new(object, "confidence", ch_json_text(ch_confidence_keys[node->confidence]));
	ch_json_set_declaration(object, node->declared_type, node->file, node->line);
	json_object_update_new(
	    object,
	    json_pack("{so so so so}", "waste",
	              outline->query.by_site ? json_null() : json_integer(node->sums->total_waste),
	              "self", ch_json_mixed(ch_mixed(node->sums->self, node->sums->self_objects)),
	              "rest", ch_json_mixed(cut.rest), "children", children));
	return object;
}

static json_t *json_holder(const struct ch_snapshot *snapshot,
                           const struct ch_region_holder *holder)
{
	const struct ch_owner *owner = &snapshot->owners.items[holder->owner];
	CH_AUTO_TEXT path = {0};
	json_t *regions = json_array(),
	       *row = ch_json_row(ch_owner_name(snapshot, holder->owner, &path),
	                          (struct ch_tally){holder->count, holder->extent.bytes});
	CH_FOR_EACH (region, &holder->regions)
		json_array_append_new(regions, ch_json_region(snapshot, *region));
	json_object_set_new(row, "used", json_integer(holder->extent.used));
	ch_json_set_declaration(row, ch_snapshot_text(snapshot, owner->declared_type),
	                        ch_snapshot_text(snapshot, owner->file), owner->line);
	json_object_set_new(row, "regions", regions);
	return row;
}

static json_t *json_holders(const struct ch_display *display, const struct ch_outline *outline)
{
	json_t *rows = json_array();
	for (size_t i = 0; i < ch_display_limit(display, outline->holders.count); i++)
		json_array_append_new(rows, json_holder(outline->snapshot, &outline->holders.items[i]));
	return rows;
}

json_t *ch_json_outline(const struct ch_display *display, const struct ch_outline *outline)
{
	const struct ch_snapshot *snapshot = outline->snapshot;
	json_t *result = ch_json_totals(display, snapshot);
	if (outline->query.by_site)
		ch_json_set_site_basis(result, snapshot, outline->query.sites);
	bool is_known = ch_totals_of(snapshot).has_heap || snapshot->sites.is_profile;
	json_object_set_new(result, "tree",
	                    is_known ? json_node(outline, outline->top, 0) : json_null());
	const struct ch_outline *outside = outline->outside;
	json_object_set_new(result, "outside",
	                    outside ? json_node(outside, outside->top, 0) : json_null());
	json_object_set_new(result, "mappings",
	                    outline->has_holders ? json_holders(display, outline) : json_null());
	return result;
}
