#include "src/web/routes.h"

#include "src/render/json/info.h"
#include "src/web/block_routes.h"
#include "src/web/contents_routes.h"
#include "src/web/list_route.h"
#include "src/web/served.h"
#include "src/web/sql_route.h"

static struct ch_error *serve_summary(void *context, const struct ch_request *request, json_t **ret)
{
	(void)request;
	const struct ch_served *served = context;
	struct ch_display display = *served->display;
	display.most_rows = SIZE_MAX;
	*ret = json_copy(served->summary);
	json_object_set_new(*ret, "threads", ch_json_threads(&display, served->snapshot));
	return NULL;
}

const struct ch_route ch_routes[] = {
    {"api/summary", .answer = serve_summary},
    {"api/blocks", .answer = ch_serve_blocks},
    {"api/address", .answer = ch_serve_address},
    {"api/block", .answer = ch_serve_block},
    {"api/fields", .answer = ch_serve_fields},
    {"api/references", .answer = ch_serve_references},
    {"api/referrers", .answer = ch_serve_referrers},
    {"api/largest", .answer = ch_serve_largest},
    {"api/strings", .answer = ch_serve_strings},
    {"api/find", .answer = ch_serve_find},
    {"api/sql", .answer = ch_serve_sql, .is_concurrent = true},
    {0},
};
