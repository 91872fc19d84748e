// Read-only SQL over a snapshot. The tables are described in docs/sql.md.
#pragma once

#include "base/error.h"
#include "base/model/snapshot.h"

#include <pthread.h>

enum ch_sql_kind {
	CH_SQL_NULL,
	CH_SQL_INTEGER,
	CH_SQL_ADDRESS, // an integer that comes straight from a column of addresses
	CH_SQL_REAL,    // it may be infinite
	CH_SQL_TEXT,
};

struct ch_sql_value {
	enum ch_sql_kind kind;
	int64_t integer;
	double real;
	const char *text; // in a result, any kind as it is to be shown: safe to print, empty for NULL
};

// The callbacks' arguments last until they return.
struct ch_sql_query {
	const char *text;
	uint64_t most_rows;    // 0 for all
	uint64_t milliseconds; // after which it is stopped, counted from the call; 0 for never
	// Asked many times a second, with the milliseconds since the call; or NULL.
	bool (*must_stop)(void *context, uint64_t elapsed);
	// What the user can do when the query passes each limit. Errors end with it, unless it is NULL.
	const char *time_remedy, *memory_remedy;
	// Called once, before any row, unless the text holds no statement or fails before its first
	// row.
	void (*on_columns)(void *context, const char *const *names, size_t count);
	// False ends the query, as `most_rows` does.
	bool (*on_row)(void *context, const struct ch_sql_value *values, size_t count);
	void *context;
};

struct ch_sql_result {
	uint64_t rows;
	bool is_cut;       // it was ended before its last row
	bool lacks_memory; // that is why it failed
	uint64_t visited;  // the rows of tables that were looked at
};

#define CH_SQL_USUAL_MEMORY (UINT64_C(1) << 30)

// A query with a time limit or `must_stop` runs in a worker process, and several threads may run
// such queries at once. Any other runs in this process, and must be the only one.
struct ch_sql;
struct ch_analysis;

// The snapshot must outlive the result. `memory` bounds what SQLite takes to sort, group and join,
// in each process.
struct ch_error *ch_sql_create(const struct ch_snapshot *snapshot, uint64_t memory,
                               struct ch_sql **ret);
void ch_sql_destroy(struct ch_sql *sql);
CH_DEFINE_AUTO(ch_sql)

// Gives field() and text() a dump, whose analysis has `watches_all`. Call it before any query. A
// worker copies the analysis when it starts, and takes the lock that other threads hold while they
// use it. That may be NULL.
void ch_sql_read_contents(struct ch_sql *sql, struct ch_analysis *analysis, pthread_mutex_t *lock);

// Whether a number that a query has computed lies in a block or a binary, and is too large to be
// anything but an address.
bool ch_sql_is_address(const struct ch_sql *sql, int64_t number);

// Runs one statement, and refuses a second. The error is CH_ERROR_USAGE for a statement that is
// wrong or would write, CH_ERROR_MISSING for a table that the snapshot lacks, and CH_ERROR_SYSTEM
// when it was stopped or ran out of memory. It may follow some rows, and its message may quote the
// query. After any error, the next query can be run.
struct ch_error *ch_sql_run(struct ch_sql *sql, const struct ch_sql_query *query,
                            struct ch_sql_result *ret);

// The length of the first statement with its semicolon, or 0 if no semicolon ends it yet.
size_t ch_sql_statement_length(const char *text);
// True if the text holds only spaces, comments and semicolons.
bool ch_sql_is_blank(const char *text);
