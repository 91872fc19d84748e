#include "src/web/routes.h"

#include "base/units.h"
#include "base/user_error.h"
#include "src/render/json/block.h"
#include "src/render/json/json.h"
#include "src/render/json/show.h"
#include "src/web/served.h"
#include "src/web/sql_route.h"

#include <inttypes.h>

enum {
	USUAL_ROWS = 100,
	MOST_ROWS = 1000,
	MOST_FIELDS = 100000, // those before a page are listed too
};

struct page {
	uint64_t offset, limit;
};

static struct ch_error *read_number(const struct ch_request *request, const char *name,
                                    uint64_t least, uint64_t most, uint64_t *number)
{
	const char *text = ch_request_parameter(request, name);
	if (text && (!ch_count_parse(text, number) || *number < least || *number > most))
		return ch_error_usage("`%s` must be a number from %" PRIu64 " to %" PRIu64, name, least,
		                      most);
	return NULL;
}

static struct ch_error *read_page(const struct ch_request *request, uint64_t last_offset,
                                  struct page *page)
{
	*page = (struct page){.limit = USUAL_ROWS};
	CH_TRY(read_number(request, "offset", 0, last_offset, &page->offset));
	return read_number(request, "limit", 1, MOST_ROWS, &page->limit);
}

static struct ch_error *need_blocks(const struct ch_served *served)
{
	if (served->catalog)
		return NULL;
	if (!ch_totals_of(served->snapshot).has_heap)
		return ch_error_create(CH_ERROR_MISSING, "no heap could be read");
	return ch_error_create(
	    CH_ERROR_MISSING,
	    "this input has no blocks; serve a dump, or a snapshot made with `snap --graph`");
}

// What an address lies in. Only a slab's objects and parts have fields and pointers.
struct place {
	ch_block block;
	const struct ch_snapshot_slab *slab; // if `block` is CH_NO_BLOCK
};

static struct ch_error *read_place(const struct ch_served *served, const struct ch_request *request,
                                   struct place *place)
{
	*place = (struct place){.block = CH_NO_BLOCK};
	CH_TRY(need_blocks(served));
	const char *text = ch_request_parameter(request, "address");
	uint64_t address;
	if (!text || !ch_address_parse(text, &address))
		return ch_error_usage("`address` must be given, in hexadecimal");
	place->block = ch_blocks_search(&served->snapshot->live, address);
	if (place->block != CH_NO_BLOCK)
		return NULL;
	place->slab = ch_snapshot_slab_at(served->snapshot, address);
	if (!place->slab)
		return ch_error_create(CH_ERROR_MISSING, "0x%" PRIx64 " is in no live block", address);
	return NULL;
}

static json_t *json_page(struct page page, json_t *total, bool has_more, json_t *rows)
{
	return json_pack("{sI so sb so}", "offset", (json_int_t)page.offset, "total", total, "more",
	                 has_more, "rows", rows);
}

// Without items, the ids count up from `first`.
static struct ch_error *list_page(const struct ch_served *served, const struct ch_request *request,
                                  struct ch_ids ids, uint32_t first,
                                  json_t *(*row_of)(const struct ch_served *, uint32_t),
                                  json_t **ret)
{
	struct page page;
	CH_TRY(read_page(request, UINT32_MAX, &page));
	json_t *rows = json_array();
	size_t end = CH_MIN(ids.count, page.offset + page.limit);
	for (size_t i = page.offset; i < end; i++)
		json_array_append_new(rows, row_of(served, ids.items ? ids.items[i] : first + i));
	*ret = json_page(page, json_integer((json_int_t)ids.count), end < ids.count, rows);
	return NULL;
}

static json_t *json_retained_by_slab(const struct ch_served *served,
                                     const struct ch_snapshot_slab *slab)
{
	ch_block part = ch_first_part(served->snapshot, slab);
	return ch_json_mixed(part == CH_NO_BLOCK ? ch_mixed_of_slab(served->snapshot, slab)
	                                         : ch_catalog_retained(served->catalog, part));
}

static json_t *json_block(const struct ch_served *served, uint32_t id)
{
	const struct ch_snapshot *snapshot = served->snapshot;
	const struct ch_snapshot_slab *slab =
	    id < snapshot->live.count ? NULL : &snapshot->slabs.items[id - snapshot->live.count];
	json_t *row = slab ? ch_json_slab(snapshot, slab) : ch_json_block(snapshot, id);
	json_object_set_new(row, "retained",
	                    slab ? json_retained_by_slab(served, slab)
	                         : ch_json_mixed(ch_catalog_retained(served->catalog, id)));
	return row;
}

static json_t *json_reference(const struct ch_served *served, uint32_t edge)
{
	return ch_json_reference(served->snapshot, edge);
}

static json_t *json_referrer(const struct ch_served *served, uint32_t edge)
{
	return ch_json_referrer(served->snapshot, edge);
}

static struct ch_error *get_summary(void *context, const struct ch_request *request, json_t **ret)
{
	(void)request;
	const struct ch_served *served = context;
	*ret = json_incref(served->summary);
	return NULL;
}

static struct ch_error *get_blocks(void *context, const struct ch_request *request, json_t **ret)
{
	const struct ch_served *served = context;
	CH_TRY(need_blocks(served));
	const char *type = ch_request_parameter(request, "type");
	const char *owner = ch_request_parameter(request, "owner");
	if (type && owner)
		return ch_error_usage("give either `type` or `owner`");
	struct ch_ids ids = ch_catalog_of_malloc(served->catalog);
	if (type)
		ids = ch_catalog_of_type(served->catalog, type);
	else if (owner)
		ids = ch_catalog_of_owner(served->catalog, owner);
	return list_page(served, request, ids, 0, json_block, ret);
}

static struct ch_error *get_block(void *context, const struct ch_request *request, json_t **ret)
{
	const struct ch_served *served = context;
	const struct ch_snapshot *snapshot = served->snapshot;
	struct place place;
	CH_TRY(read_place(served, request, &place));
	if (place.slab) {
		*ret =
		    json_pack("{so so sn s[] sn}", "block", ch_json_slab(snapshot, place.slab), "retained",
		              json_retained_by_slab(served, place.slab), "evidence", "steps", "stack");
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

static struct ch_error *get_fields(void *context, const struct ch_request *request, json_t **ret)
{
	const struct ch_served *served = context;
	const struct ch_snapshot *snapshot = served->snapshot;
	if (!served->dump)
		return ch_error_create(CH_ERROR_MISSING, "only a dump holds memory contents");
	struct place place;
	struct page page;
	CH_TRY(read_place(served, request, &place));
	CH_TRY(read_page(request, MOST_FIELDS, &page));
	if (place.slab) {
		*ret = json_page(page, json_null(), false, json_array());
		return NULL;
	}
	CH_AUTO(ch_inspection) *inspection =
	    ch_inspect(served->dump, snapshot->live.address[place.block], page.offset + page.limit);
	*ret = json_page(page, json_null(), inspection->has_more_fields,
	                 ch_json_fields(snapshot, inspection, page.offset));
	return NULL;
}

static struct ch_error *get_references(void *context, const struct ch_request *request,
                                       json_t **ret)
{
	const struct ch_served *served = context;
	struct place place;
	CH_TRY(read_place(served, request, &place));
	if (place.slab)
		return list_page(served, request, (struct ch_ids){0}, 0, json_reference, ret);
	const uint32_t *first = &served->snapshot->edges.first[place.block];
	return list_page(served, request, (struct ch_ids){.count = first[1] - first[0]}, first[0],
	                 json_reference, ret);
}

static struct ch_error *get_referrers(void *context, const struct ch_request *request, json_t **ret)
{
	const struct ch_served *served = context;
	struct place place;
	CH_TRY(read_place(served, request, &place));
	struct ch_ids edges =
	    place.slab ? (struct ch_ids){0} : ch_catalog_referrers(served->catalog, place.block);
	return list_page(served, request, edges, 0, json_referrer, ret);
}

const struct ch_route ch_routes[] = {
    {"api/summary", .answer = get_summary},
    {"api/blocks", .answer = get_blocks},
    {"api/block", .answer = get_block},
    {"api/fields", .answer = get_fields},
    {"api/references", .answer = get_references},
    {"api/referrers", .answer = get_referrers},
    {"api/sql", .answer = ch_serve_sql, .is_concurrent = true},
    {0},
};
