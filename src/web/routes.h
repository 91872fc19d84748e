// The JSON routes of `serve`, which docs/web.md describes. Their context is a ch_served.
#pragma once

#include "src/web/server.h"

extern const struct ch_route ch_routes[];
