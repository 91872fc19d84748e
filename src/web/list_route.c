#include "src/web/list_route.h"

#include "base/user_error.h"
#include "src/query/block_page.h"
#include "src/render/json/block.h"
#include "src/render/json/json.h"
#include "src/web/parameters.h"

static bool is_new(const void *context, uint32_t id)
{
	const struct ch_served *served = context;
	const struct ch_snapshot_slab *slab = ch_slab_of_id(served->snapshot, id);
	ch_block block = slab ? ch_first_part(served->snapshot, slab) : id;
	return block != CH_NO_BLOCK && served->is_new[block];
}

static bool is_old(const void *context, uint32_t id)
{
	return !is_new(context, id);
}

static json_t *json_block(const struct ch_served *served, uint32_t id)
{
	const struct ch_snapshot *snapshot = served->snapshot;
	const struct ch_snapshot_slab *slab = ch_slab_of_id(snapshot, id);
	json_t *row = slab ? ch_json_slab(snapshot, slab) : ch_json_block(snapshot, id);
	json_object_set_new(row, "retained",
	                    ch_json_mixed(ch_retained_by_id(snapshot, served->catalog, id)));
	if (served->is_new)
		json_object_set_new(row, "new", json_boolean(is_new(served, id)));
	return row;
}

static struct ch_error *read_query(const struct ch_request *request, struct ch_block_query *query)
{
	static const char *const orders[CH_ORDER_COUNT] = {
	    [CH_ORDER_ADDRESS] = "address",   [CH_ORDER_SIZE] = "size",   [CH_ORDER_TYPE] = "type",
	    [CH_ORDER_RETAINED] = "retained", [CH_ORDER_OWNER] = "owner", [CH_ORDER_STATE] = "state",
	};
	static const char *const directions[] = {"ascending", "descending"};
	size_t order = CH_ORDER_ADDRESS, descends = false;
	CH_TRY(ch_read_choice(request, "sort", orders, CH_LENGTH(orders), &order));
	CH_TRY(ch_read_choice(request, "order", directions, CH_LENGTH(directions), &descends));
	query->order = order;
	query->descends = descends;
	query->type = ch_request_parameter(request, "type");
	query->owner = ch_request_parameter(request, "owner");
	query->under = ch_request_parameter(request, "under");
	query->search = ch_request_parameter(request, "search");
	if (!!query->type + !!query->owner + !!query->under > 1)
		return ch_error_usage("give only one of `type`, `owner` and `under`");
	return NULL;
}

static struct ch_error *read_age(const struct ch_served *served, const struct ch_request *request,
                                 struct ch_block_query *query)
{
	static const char *const ages[] = {"old", "new"};
	size_t age = SIZE_MAX;
	CH_TRY(ch_read_choice(request, "age", ages, CH_LENGTH(ages), &age));
	if (age == SIZE_MAX)
		return NULL;
	if (!served->is_new)
		return ch_error_create(CH_ERROR_MISSING, "new blocks are not known: %s",
		                       served->why_not_new);
	query->accepts = age ? is_new : is_old;
	query->context = served;
	return NULL;
}

static bool is_in_catalog(const struct ch_block_query *query)
{
	return query->order == CH_ORDER_ADDRESS && !query->descends && !query->under &&
	       !query->search && !query->accepts;
}

static json_t *page_from_catalog(const struct ch_served *served, const struct ch_block_query *query,
                                 struct ch_paging paging)
{
	struct ch_ids ids = query->type    ? ch_catalog_of_type(served->catalog, query->type)
	                    : query->owner ? ch_catalog_of_owner(served->catalog, query->owner)
	                                   : ch_catalog_of_malloc(served->catalog);
	json_t *rows = json_array();
	for (size_t i = paging.offset; i < CH_MIN(ids.count, paging.offset + paging.limit); i++)
		json_array_append_new(rows, json_block(served, ids.items ? ids.items[i] : i));
	return ch_json_counted_page(paging, ids.count, rows);
}

struct ch_error *ch_serve_blocks(void *context, const struct ch_request *request, json_t **ret)
{
	const struct ch_served *served = context;
	CH_TRY(ch_served_need_blocks(served));
	struct ch_paging paging;
	CH_TRY(ch_read_paging(request, UINT32_MAX, &paging));
	struct ch_block_query query = {.offset = paging.offset, .limit = paging.limit};
	CH_TRY(read_query(request, &query));
	CH_TRY(read_age(served, request, &query));
	if (is_in_catalog(&query)) {
		*ret = page_from_catalog(served, &query, paging);
		return NULL;
	}
	CH_AUTO(ch_block_page) *page = ch_block_page_create(served->snapshot, served->catalog, &query);
	json_t *rows = json_array();
	CH_FOR_EACH (id, &page->ids)
		json_array_append_new(rows, json_block(served, *id));
	*ret = ch_json_counted_page(paging, page->total, rows);
	return NULL;
}
