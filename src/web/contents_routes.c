#include "src/web/contents_routes.h"

#include "src/render/json/largest.h"
#include "src/web/parameters.h"

struct ch_error *ch_serve_largest(void *context, const struct ch_request *request, json_t **ret)
{
	struct ch_served *served = context;
	CH_TRY(ch_served_need_blocks(served));
	struct ch_paging paging;
	CH_TRY(ch_read_paging(request, 0, &paging));
	// A limit for each of many levels would be no bound.
	bool has_limit = ch_request_parameter(request, "limit");
	struct ch_largest_query query = {.has_address = ch_request_parameter(request, "address"),
	                                 .most_rows = has_limit ? paging.limit : 0,
	                                 .is_one_level = has_limit};
	if (query.has_address)
		CH_TRY(ch_read_address(request, &query.address));
	if (!served->objects) {
		CH_AUTO(ch_dominators) *dominators = ch_dominators_create(served->snapshot);
		served->objects = ch_object_tree_create(served->snapshot, dominators);
	}
	CH_AUTO(ch_largest) *largest = NULL;
	CH_TRY(ch_largest_create(served->analysis, served->objects, query, &largest));
	*ret = ch_json_largest(served->display, largest);
	return NULL;
}
