#include "kvcache.h"

#define WORKERS 3
#define CONNS 300

struct slow_query {
	struct slow_query *next;
	uint64_t microseconds;
	char *command;
};

struct job {
	struct job *next;
	int attempts;
	char *target;
};

struct worker {
	int number;
	uint64_t *latencies;
};

struct server *g_server;
static __thread struct slow_query *t_slow_log;

static void log_slow_query(const char *command, uint64_t microseconds)
{
	struct slow_query *query = truth_malloc(sizeof(*query), "slow_query", "t_slow_log");
	*query = (struct slow_query){t_slow_log, microseconds,
	                             truth_strdup(command, "t_slow_log > command")};
	t_slow_log = query;
}

static const char *status_text(unsigned status)
{
	static char *texts[64];
	if (!texts[status]) {
		char text[32];
		snprintf(text, sizeof(text), "status %u", status);
		texts[status] = truth_strdup(text, "status_text()::texts");
	}
	return texts[status];
}

static void *worker_main(void *argument)
{
	struct worker *self = argument;
	uint64_t seed = self->number;
	struct job *retries = NULL;
	for (int i = 0; i < 2000; i++) {
		char key[80];
		unsigned id = truth_random(&seed, 4000);
		snprintf(key, sizeof(key), "user:%0*u", (int)(id % 60), id);
		if (i % 5 == 0)
			cache_delete(key);
		else
			cache_set(key, 8 + truth_random(&seed, 300));
		self->latencies[i % 32] += id;
		if (i % 50 == 0)
			log_slow_query(key, id);
		if (i % 80 == 0) {
			struct job *job = truth_malloc(sizeof(*job), "job", "worker_main()::retries");
			*job = (struct job){retries, 1, truth_strdup(key, "worker_main()::retries > target")};
			retries = job;
		}
	}
	truth_park();
	while (retries) {
		struct job *job = retries;
		retries = job->next;
		cache_delete(job->target);
		truth_free(job->target);
		truth_free(job);
	}
	return t_slow_log;
}

__attribute__((noinline)) static void serve(void)
{
	struct listener *listeners[2];
	for (int i = 0; i < 2; i++) {
		listeners[i] = truth_calloc(1, sizeof(struct listener), "listener", "g_server > listeners");
		listeners[i]->port = 11211 + i;
		listeners[i]->address = truth_strdup("127.0.0.1", "g_server > address");
		SLIST_INSERT_HEAD(&g_server->listeners, listeners[i], link);
	}
	struct conn *ready[CONNS] = {0};
	uint64_t seed = 7;
	for (int i = 0; i < 5000; i++) {
		int fd = (int)truth_random(&seed, CONNS);
		unsigned event = truth_random(&seed, 20);
		if (!ready[fd]) {
			ready[fd] = conn_accept(listeners[fd % 2], fd);
		} else if (event == 0) {
			conn_close(ready[fd]);
			ready[fd] = NULL;
		} else if (event < 5) {
			conn_flush(ready[fd]);
		} else {
			conn_receive(ready[fd], status_text(truth_random(&seed, 64)));
		}
	}
}

int main(void)
{
	static const char *const options[] = {"-m", "64", "-t", "3", "--tls-port", "11212"};
	g_server = truth_calloc(1, sizeof(*g_server), "server", "g_server");
	g_server->arguments = truth_calloc(7, sizeof(char *), "char *[]", "g_server > arguments");
	for (; g_server->argument_count < 6; g_server->argument_count++)
		g_server->arguments[g_server->argument_count] =
		    truth_strdup(options[g_server->argument_count], "g_server > arguments");
	cache_init();

	static struct worker workers[WORKERS];
	pthread_t threads[WORKERS];
	for (int i = 0; i < WORKERS; i++) {
		workers[i].number = i;
		workers[i].latencies =
		    truth_calloc(32, sizeof(uint64_t), "uint64_t[]", "main()::workers.latencies");
		pthread_create(&threads[i], NULL, worker_main, &workers[i]);
	}
	serve();
	truth_await(WORKERS);
	truth_dump();
	for (int i = 0; i < WORKERS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
