// Gives the tables to SQLite.
#pragma once

#include "src/render/sql/table.h"

#include <sqlite3.h>

// The declared type of a column of addresses. To SQLite it is an integer.
#define CH_SQL_ADDRESS_TYPE "ADDRESS INTEGER"

// Returns SQLite's status. The models must outlive the database.
int ch_sql_add_tables(sqlite3 *database, struct ch_sql_model models[CH_SQL_SCOPE_COUNT]);
