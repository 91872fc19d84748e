// The rows of a query on standard output, as a table, CSV or JSON.
#pragma once

#include "src/cli/cli.h"
#include "src/render/sql/sql.h"

// Runs the query with callbacks of its own. JSON that was begun is closed, even after an error.
struct ch_error *ch_print_query(const struct ch_cli *cli, struct ch_sql *sql,
                                struct ch_sql_query query);
