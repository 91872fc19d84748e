// The routes that tell of one address. Their context is a `ch_served`.
#pragma once

#include "src/web/server.h"

struct ch_error *ch_serve_address(void *context, const struct ch_request *request, json_t **ret);
struct ch_error *ch_serve_block(void *context, const struct ch_request *request, json_t **ret);
struct ch_error *ch_serve_fields(void *context, const struct ch_request *request, json_t **ret);
struct ch_error *ch_serve_references(void *context, const struct ch_request *request, json_t **ret);
struct ch_error *ch_serve_referrers(void *context, const struct ch_request *request, json_t **ret);
