// The routes that look through the whole heap for single objects. Their context is a `ch_served`.
#pragma once

#include "src/web/server.h"

struct ch_error *ch_serve_largest(void *context, const struct ch_request *request, json_t **ret);
struct ch_error *ch_serve_strings(void *context, const struct ch_request *request, json_t **ret);
struct ch_error *ch_serve_find(void *context, const struct ch_request *request, json_t **ret);
