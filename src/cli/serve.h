// The JSON routes of `serve`, which docs/web.md describes.
#pragma once

#include "src/analysis/analysis.h"
#include "src/query/catalog.h"
#include "src/render/sql/sql.h"
#include "src/web/server.h"

#include <stdatomic.h>

// The context of the routes.
struct ch_served {
	struct ch_analysis *analysis; // it has a tracer only for a dump
	struct ch_catalog *catalog;   // NULL when the input has no blocks
	struct ch_sql *sql;
	json_t *summary;
	atomic_bool is_ending; // stops every query
	atomic_uint queries;   // that are running, or waiting to
};

extern const struct ch_route ch_routes[];
