// A child process that runs queries on its own copy of the connection.
//
// SQLite looks for an interrupt only between the steps of a statement. A sort is one step, and so
// is a call of a function or the building of an index. Killing a process stops all of them.
#pragma once

#include "src/render/sql/connection.h"

#include <sys/types.h>

enum {
	CH_SQL_CHECK_MILLISECONDS = 20 // how often a query is checked while it waits or runs
};

// Zero-initialised, it has no process yet. The process, and the indexes that it has built, last
// until a query is stopped.
struct ch_sql_worker {
	pid_t pid;
	int socket;
	pthread_mutex_t *start_lock; // held while the process is forked; or NULL
};

// `check` is called every few milliseconds. Its error stops the query, and is returned.
struct ch_sql_watch {
	struct ch_error *(*check)(void *context);
	void *context;
};

// As ch_sql_connection_run. No thread of this process may be using the connection.
struct ch_error *ch_sql_worker_run(struct ch_sql_worker *worker,
                                   struct ch_sql_connection *connection,
                                   const struct ch_sql_query *query, struct ch_sql_watch watch,
                                   struct ch_sql_result *ret);
// Kills the process, if there is one, and waits for it.
void ch_sql_worker_release(struct ch_sql_worker *worker);
