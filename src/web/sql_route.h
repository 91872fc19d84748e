// The route of `serve` that runs a query.
#pragma once

#include "src/web/server.h"

// The context is a ch_served. Several threads may call it at once.
struct ch_error *ch_serve_sql(void *context, const struct ch_request *request, json_t **ret);
