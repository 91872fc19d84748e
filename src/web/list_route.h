// api/blocks: a page of blocks, filtered and sorted.
#pragma once

#include "src/web/server.h"

struct ch_error *ch_serve_blocks(void *context, const struct ch_request *request, json_t **ret);
