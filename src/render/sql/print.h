// The rows of a query on standard output.
#pragma once

#include "src/render/display.h"
#include "src/render/sql/sql.h"

enum ch_rows_format {
	CH_ROWS_TABLE,
	CH_ROWS_CSV,
	CH_ROWS_JSON,
};

// Runs the query with callbacks of its own. JSON that was begun is closed, even after an error.
struct ch_error *ch_print_query(const struct ch_display *display, enum ch_rows_format format,
                                struct ch_sql *sql, struct ch_sql_query query);
