#include "src/web/parameters.h"

#include "base/units.h"
#include "base/user_error.h"

#include <inttypes.h>
#include <string.h>

enum {
	USUAL_ROWS = 100,
	MOST_ROWS = 1000,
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

struct ch_error *ch_read_paging(const struct ch_request *request, uint64_t last_offset,
                                struct ch_paging *paging)
{
	*paging = (struct ch_paging){.limit = USUAL_ROWS};
	CH_TRY(read_number(request, "offset", 0, last_offset, &paging->offset));
	return read_number(request, "limit", 1, MOST_ROWS, &paging->limit);
}

struct ch_error *ch_read_address(const struct ch_request *request, uint64_t *address)
{
	const char *text = ch_request_parameter(request, "address");
	if (!text)
		return ch_error_usage("`address` must be given, in hexadecimal");
	if (!ch_address_parse(text, address))
		return ch_error_usage("`%s` is not an address; give one in hexadecimal", text);
	return NULL;
}

struct ch_error *ch_read_choice(const struct ch_request *request, const char *name,
                                const char *const *choices, size_t count, size_t *index)
{
	const char *text = ch_request_parameter(request, name);
	if (!text)
		return NULL;
	CH_AUTO_TEXT list = {0};
	for (size_t i = 0; i < count; i++) {
		if (strcmp(text, choices[i]) == 0) {
			*index = i;
			return NULL;
		}
		ch_text_format(&list, "%s%s", i ? ", " : "", choices[i]);
	}
	return ch_error_usage("`%s` must be one of %s", name, ch_text_string(&list));
}

json_t *ch_json_page(struct ch_paging paging, json_t *total, bool has_more, json_t *rows)
{
	return json_pack("{sI so sb so}", "offset", (json_int_t)paging.offset, "total", total, "more",
	                 has_more, "rows", rows);
}

json_t *ch_json_counted_page(struct ch_paging paging, size_t total, json_t *rows)
{
	return ch_json_page(paging, json_integer((json_int_t)total),
	                    paging.offset + paging.limit < total, rows);
}
