#include "src/web/block_routes.h"

#include "src/query/block_page.h"
#include "src/render/json/block.h"
#include "src/render/json/json.h"
#include "src/render/json/show.h"
#include "src/web/parameters.h"

#include <inttypes.h>

enum {
	USUAL_FIELDS = 100,
	MOST_FIELDS = 100000, // those before a page are listed too
};

// What an address lies in. Only a slab's objects and parts have fields and pointers.
struct place {
	uint64_t address;
	ch_block block;
	const struct ch_snapshot_slab *slab; // if `block` is CH_NO_BLOCK
};

static struct ch_error *find_place(const struct ch_served *served, const struct ch_request *request,
                                   struct place *place)
{
	*place = (struct place){.block = CH_NO_BLOCK};
	CH_TRY(ch_served_need_blocks(served));
	CH_TRY(ch_read_address(request, &place->address));
	place->block = ch_blocks_search(&served->snapshot->live, place->address);
	if (place->block == CH_NO_BLOCK)
		place->slab = ch_snapshot_slab_at(served->snapshot, place->address);
	return NULL;
}

static bool is_live(struct place place)
{
	return place.block != CH_NO_BLOCK || place.slab;
}

static struct ch_error *find_live_place(const struct ch_served *served,
                                        const struct ch_request *request, struct place *place)
{
	CH_TRY(find_place(served, request, place));
	if (!is_live(*place))
		return ch_error_create(CH_ERROR_MISSING, "0x%" PRIx64 " is in no live block",
		                       place->address);
	return NULL;
}

struct ch_error *ch_serve_address(void *context, const struct ch_request *request, json_t **ret)
{
	const struct ch_served *served = context;
	struct place place;
	CH_TRY(find_place(served, request, &place));
	json_t *shown = NULL;
	if (!is_live(place) && served->dump) {
		CH_AUTO(ch_show) *show = ch_show_create(served->dump, place.address, USUAL_FIELDS);
		shown = ch_json_show(served->display, show);
	}
	*ret = json_pack("{so sb so?}", "address", ch_json_address(place.address), "live",
	                 is_live(place), "show", shown);
	return NULL;
}

struct ch_error *ch_serve_block(void *context, const struct ch_request *request, json_t **ret)
{
	const struct ch_served *served = context;
	const struct ch_snapshot *snapshot = served->snapshot;
	struct place place;
	CH_TRY(find_live_place(served, request, &place));
	if (place.slab) {
		uint32_t id = snapshot->live.count + (place.slab - snapshot->slabs.items);
		*ret =
		    json_pack("{so so sn s[] sn}", "block", ch_json_slab(snapshot, place.slab), "retained",
		              ch_json_mixed(ch_retained_by_id(snapshot, served->catalog, id)), "evidence",
		              "steps", "stack");
		return NULL;
	}
	ch_block block = place.block;
	CH_AUTO(ch_inspection) *inspection =
	    served->dump ? ch_inspect(served->dump, snapshot->live.address[block], 1) : NULL;
	ch_path path = {0};
	ch_path_find(snapshot, block, &path);
	*ret = json_pack("{so so so so so}", "block", ch_json_block(snapshot, block), "retained",
	                 ch_json_mixed(ch_catalog_retained(served->catalog, block)), "evidence",
	                 ch_json_text(inspection ? inspection->evidence : NULL), "steps",
	                 ch_json_steps(snapshot, &path), "stack", ch_json_stack(snapshot, block));
	CH_ARRAY_RELEASE(&path);
	return NULL;
}

struct ch_error *ch_serve_fields(void *context, const struct ch_request *request, json_t **ret)
{
	const struct ch_served *served = context;
	CH_TRY(ch_served_need_dump(served));
	struct place place;
	struct ch_paging paging;
	CH_TRY(find_place(served, request, &place));
	CH_TRY(ch_read_paging(request, MOST_FIELDS, &paging));
	struct ch_inspect_options options = {.most_fields = paging.offset + paging.limit,
	                                     .is_full = ch_request_parameter(request, "full")};
	const char *type = ch_request_parameter(request, "as");
	if (type)
		CH_TRY(ch_inspect_find_type(served->dump, type, place.address, &options.as));
	if (place.slab && !type) {
		*ret = ch_json_page(paging, json_null(), false, json_array());
		return NULL;
	}
	CH_AUTO(ch_inspection) *inspection = ch_inspect_with(served->dump, place.address, options);
	if (!type && !is_live(place) && inspection->location != CH_IN_VARIABLE)
		return ch_error_create(CH_ERROR_MISSING, "0x%" PRIx64 " is in no live block or variable",
		                       place.address);
	*ret = ch_json_page(paging, json_null(), inspection->has_more_fields,
	                    ch_json_fields(served->snapshot, inspection, paging.offset));
	return NULL;
}

struct ch_error *ch_serve_references(void *context, const struct ch_request *request, json_t **ret)
{
	const struct ch_served *served = context;
	struct place place;
	struct ch_paging paging;
	CH_TRY(find_live_place(served, request, &place));
	CH_TRY(ch_read_paging(request, UINT32_MAX, &paging));
	const uint32_t *first = served->snapshot->edges.first;
	size_t count = place.slab ? 0 : first[place.block + 1] - first[place.block];
	json_t *rows = json_array();
	for (size_t i = paging.offset; i < CH_MIN(count, paging.offset + paging.limit); i++)
		json_array_append_new(rows, ch_json_reference(served->snapshot, first[place.block] + i));
	*ret = ch_json_counted_page(paging, count, rows);
	return NULL;
}

// As in `show`, the owning edge is first. The others keep their rising order.
static uint32_t referrer_at(struct ch_ids edges, uint32_t owning, size_t index)
{
	if (owning == UINT32_MAX)
		return edges.items[index];
	if (!index)
		return owning;
	return edges.items[index - 1] < owning ? edges.items[index - 1] : edges.items[index];
}

struct ch_error *ch_serve_referrers(void *context, const struct ch_request *request, json_t **ret)
{
	const struct ch_served *served = context;
	struct place place;
	struct ch_paging paging;
	CH_TRY(find_live_place(served, request, &place));
	CH_TRY(ch_read_paging(request, UINT32_MAX, &paging));
	struct ch_ids edges =
	    place.slab ? (struct ch_ids){0} : ch_catalog_referrers(served->catalog, place.block);
	json_t *rows = json_array();
	for (size_t i = paging.offset; i < CH_MIN(edges.count, paging.offset + paging.limit); i++) {
		uint32_t owning = served->snapshot->edges.owning_edge[place.block];
		uint32_t edge = referrer_at(edges, owning, i);
		json_t *row = ch_json_referrer(served->snapshot, edge);
		json_object_set_new(row, "owns", json_boolean(edge == owning));
		json_array_append_new(rows, row);
	}
	*ret = ch_json_counted_page(paging, edges.count, rows);
	return NULL;
}
