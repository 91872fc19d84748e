// The parameters that several routes take, and the form of a page of results.
#pragma once

#include "src/web/served.h"
#include "src/web/server.h"

struct ch_paging {
	uint64_t offset, limit;
};

struct ch_error *ch_read_paging(const struct ch_request *request, uint64_t last_offset,
                                struct ch_paging *paging);
struct ch_error *ch_read_address(const struct ch_request *request, uint64_t *address);
// Leaves `index` as it is if the parameter is absent.
struct ch_error *ch_read_choice(const struct ch_request *request, const char *name,
                                const char *const *choices, size_t count, size_t *index);

// These take `total` and `rows`.
json_t *ch_json_page(struct ch_paging paging, json_t *total, bool has_more, json_t *rows);
json_t *ch_json_counted_page(struct ch_paging paging, size_t total, json_t *rows);
