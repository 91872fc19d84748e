#include "src/web/contents_routes.h"

#include "base/user_error.h"
#include "src/render/json/find.h"
#include "src/render/json/largest.h"
#include "src/render/json/strings.h"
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

struct ch_error *ch_serve_strings(void *context, const struct ch_request *request, json_t **ret)
{
	const struct ch_served *served = context;
	CH_TRY(ch_served_need_dump(served));
	struct ch_paging paging;
	CH_TRY(ch_read_paging(request, 0, &paging));
	CH_AUTO(ch_strings) *strings = ch_strings_create(served->dump, paging.limit, false);
	*ret = ch_json_duplicates(strings);
	return NULL;
}

static struct ch_error *read_sought(const struct ch_request *request, enum ch_sought *kind,
                                    const char **word)
{
	static const char *const names[] = {
	    [CH_SOUGHT_TEXT] = "text", [CH_SOUGHT_POINTER] = "pointer", [CH_SOUGHT_BYTES] = "bytes"};
	size_t given = 0;
	for (size_t i = 0; i < CH_LENGTH(names); i++) {
		const char *value = ch_request_parameter(request, names[i]);
		if (!value)
			continue;
		given++;
		*kind = i;
		*word = value;
	}
	return given == 1 ? NULL : ch_error_usage("give one of `text`, `pointer` and `bytes`");
}

struct ch_error *ch_serve_find(void *context, const struct ch_request *request, json_t **ret)
{
	const struct ch_served *served = context;
	CH_TRY(ch_served_need_dump(served));
	struct ch_paging paging;
	CH_TRY(ch_read_paging(request, UINT32_MAX, &paging));
	enum ch_sought kind = CH_SOUGHT_TEXT;
	const char *word = "";
	CH_TRY(read_sought(request, &kind, &word));
	CH_AUTO(ch_find) *find = NULL;
	CH_TRY(ch_find_create(served->dump, kind, word, paging.offset, paging.limit, &find));
	*ret = ch_json_counted_page(paging, find->found.count, ch_json_matches(find));
	return NULL;
}
