// The read-only connection to SQLite. It runs a query in this process, and cannot stop one.
#pragma once

#include "src/render/sql/sql.h"

struct ch_sql_connection;

struct ch_error *ch_sql_connection_create(const struct ch_snapshot *snapshot, uint64_t memory,
                                          struct ch_sql_connection **ret);
void ch_sql_connection_destroy(struct ch_sql_connection *sql);
CH_DEFINE_AUTO(ch_sql_connection)

void ch_sql_connection_read_contents(struct ch_sql_connection *sql, struct ch_analysis *analysis);

// As ch_sql_run, but it ignores the time limit, `must_stop` and the remedies.
struct ch_error *ch_sql_connection_run(struct ch_sql_connection *sql,
                                       const struct ch_sql_query *query, struct ch_sql_result *ret);
