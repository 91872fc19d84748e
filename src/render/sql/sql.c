// Gives each query that may have to be stopped a worker, and decides when it stops.
#include "src/render/sql/sql.h"

#include "src/render/sql/worker.h"

#include <pthread.h>
#include <time.h>

enum {
	WORKERS = 4,        // each may take all the memory that is allowed
	NOTABLE_WAIT = 100, // milliseconds
};

struct ch_sql {
	const struct ch_snapshot *snapshot;
	struct ch_sql_connection *connection;
	struct ch_sql_worker workers[WORKERS];
	pthread_mutex_t lock; // of `is_busy`
	pthread_cond_t became_idle;
	bool is_busy[WORKERS];
};

struct timing {
	const struct ch_sql_query *query;
	uint64_t started, waited; // in milliseconds; the wait is for a worker
};

struct ch_error *ch_sql_create(const struct ch_snapshot *snapshot, uint64_t memory,
                               struct ch_sql **ret)
{
	CH_AUTO(ch_sql) *sql = CH_NEW(struct ch_sql);
	sql->snapshot = snapshot;
	pthread_mutex_init(&sql->lock, NULL);
	pthread_cond_init(&sql->became_idle, NULL);
	CH_TRY(ch_sql_connection_create(snapshot, memory, &sql->connection));
	*ret = CH_MOVE(sql);
	return NULL;
}

void ch_sql_destroy(struct ch_sql *sql)
{
	if (!sql)
		return;
	for (size_t i = 0; i < WORKERS; i++)
		ch_sql_worker_release(&sql->workers[i]);
	ch_sql_connection_destroy(sql->connection);
	pthread_cond_destroy(&sql->became_idle);
	pthread_mutex_destroy(&sql->lock);
	free(sql);
}

void ch_sql_read_contents(struct ch_sql *sql, struct ch_analysis *analysis, pthread_mutex_t *lock)
{
	for (size_t i = 0; i < WORKERS; i++)
		sql->workers[i].start_lock = lock;
	ch_sql_connection_read_contents(sql->connection, analysis);
}

bool ch_sql_is_address(const struct ch_sql *sql, int64_t number)
{
	const struct ch_snapshot *snapshot = sql->snapshot;
	// No heap has a terabyte, so no sum of sizes comes this far.
	if (number < INT64_C(1) << 40)
		return false;
	uint64_t address = number;
	CH_FOR_EACH (module, &snapshot->modules) {
		if (address >= module->start && address < module->end)
			return true;
	}
	// `address + size` lies just past its block.
	return ch_blocks_search(&snapshot->live, address) != CH_NO_BLOCK ||
	       ch_blocks_search(&snapshot->live, address - 1) != CH_NO_BLOCK ||
	       ch_blocks_search(&snapshot->free, address) != CH_NO_BLOCK;
}

static struct ch_error *add_remedy(struct ch_error *error, const char *remedy)
{
	if (!remedy)
		return error;
	struct ch_error *whole = ch_error_create(error->kind, "%s; %s", error->message, remedy);
	ch_error_destroy(error);
	return whole;
}

static uint64_t milliseconds_now(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * UINT64_C(1000) + now.tv_nsec / 1000000;
}

static struct ch_error *check_timing(void *context)
{
	const struct timing *timing = context;
	const struct ch_sql_query *query = timing->query;
	uint64_t elapsed = milliseconds_now() - timing->started;
	if (query->must_stop && query->must_stop(query->context, elapsed))
		return ch_error_create(CH_ERROR_SYSTEM, "the query was stopped");
	if (!query->milliseconds || elapsed < query->milliseconds)
		return NULL;
	double limit = (double)query->milliseconds / 1000;
	if (timing->waited < NOTABLE_WAIT)
		return add_remedy(
		    ch_error_create(CH_ERROR_SYSTEM, "the query was stopped after %g s", limit),
		    query->time_remedy);
	return ch_error_create(CH_ERROR_SYSTEM,
	                       "the query was stopped after %g s, of which it waited %.1f s for other "
	                       "queries; send at most %d at once",
	                       limit, CH_MIN((double)timing->waited / 1000, limit), WORKERS);
}

// The lock is held. The first that is idle is the likeliest to have built the indexes.
static struct ch_error *wait_for_worker(struct ch_sql *sql, struct timing *timing, size_t *ret)
{
	for (;;) {
		timing->waited = milliseconds_now() - timing->started;
		CH_TRY(check_timing(timing));
		for (size_t i = 0; i < WORKERS; i++) {
			if (!sql->is_busy[i]) {
				sql->is_busy[i] = true;
				*ret = i;
				return NULL;
			}
		}
		time_t until = (time_t)milliseconds_now() + CH_SQL_CHECK_MILLISECONDS;
		pthread_cond_clockwait(&sql->became_idle, &sql->lock, CLOCK_MONOTONIC,
		                       &(struct timespec){until / 1000, until % 1000 * 1000000});
	}
}

static struct ch_error *run_in_worker(struct ch_sql *sql, const struct ch_sql_query *query,
                                      struct ch_sql_result *ret)
{
	struct timing timing = {.query = query, .started = milliseconds_now()};
	size_t worker = 0;
	pthread_mutex_lock(&sql->lock);
	struct ch_error *error = wait_for_worker(sql, &timing, &worker);
	pthread_mutex_unlock(&sql->lock);
	if (error)
		return error;
	error = ch_sql_worker_run(&sql->workers[worker], sql->connection, query,
	                          (struct ch_sql_watch){check_timing, &timing}, ret);
	pthread_mutex_lock(&sql->lock);
	sql->is_busy[worker] = false;
	pthread_cond_signal(&sql->became_idle);
	pthread_mutex_unlock(&sql->lock);
	return error;
}

struct ch_error *ch_sql_run(struct ch_sql *sql, const struct ch_sql_query *query,
                            struct ch_sql_result *ret)
{
	*ret = (struct ch_sql_result){0};
	struct ch_error *error = query->milliseconds || query->must_stop
	                             ? run_in_worker(sql, query, ret)
	                             : ch_sql_connection_run(sql->connection, query, ret);
	return error && ret->lacks_memory ? add_remedy(error, query->memory_remedy) : error;
}
