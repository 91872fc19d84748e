// The SQL functions that read a dump's memory: field() and text().
#pragma once

#include "src/query/show.h"

#include <sqlite3.h>

// With no analysis, they fail and set the flag.
struct ch_sql_contents {
	struct ch_analysis *analysis;
	bool was_missed;
};

// Returns SQLite's status.
int ch_sql_add_functions(sqlite3 *database, struct ch_sql_contents *contents);
