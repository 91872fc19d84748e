// What the routes of `serve` answer from.
#pragma once

#include "src/query/catalog.h"
#include "src/query/object_tree.h"
#include "src/query/show.h"
#include "src/render/display.h"
#include "src/render/sql/sql.h"

#include <jansson.h>
#include <pthread.h>

struct ch_served {
	const struct ch_snapshot *snapshot;
	struct ch_analysis *analysis;
	struct ch_analysis *dump;       // NULL unless the input is a dump with a heap
	struct ch_catalog *catalog;     // NULL when the input has no blocks
	bool *is_new;                   // by block, since the older input; NULL if that is not known
	const char *why_not_new;        // a clause, when `is_new` is NULL
	struct ch_object_tree *objects; // made when it is first asked for
	const struct ch_display *display;
	struct ch_sql *sql;
	json_t *summary;
	pthread_mutex_t lock;  // held while a route uses the analysis
	atomic_bool is_ending; // stops every query
	atomic_uint queries;   // that are running, or waiting to
};

// `summary` comes from ch_page_data, and is told what is served. `old` is the earlier input, or
// NULL. The others must outlive the result.
struct ch_error *ch_served_create(const struct ch_display *display, const struct ch_snapshot *old,
                                  struct ch_analysis *analysis, json_t *summary,
                                  struct ch_served **ret);

void ch_served_destroy(struct ch_served *served);
CH_DEFINE_AUTO(ch_served)

// The error of a route that needs what the input lacks, or NULL.
struct ch_error *ch_served_need_blocks(const struct ch_served *served);
struct ch_error *ch_served_need_dump(const struct ch_served *served);
