// An HTTP reverse proxy: watchers by descriptor, a heap of embedded timers, and queue.h lists.
#include <pthread.h>
#include <stddef.h>
#include <sys/queue.h>

#include "truth.h"

#define NEW(type, owner) ((struct type *)truth_calloc(1, sizeof(struct type), #type, owner))
#define CONTAINER_OF(at, type, member) ((type *)((char *)(at)-offsetof(type, member)))
#define MAX_FDS 1024

struct watcher {
	int fd;
	unsigned events;
	void (*ready)(struct watcher *);
};
struct timer {
	uint64_t due;
	size_t slot;
	void (*fire)(struct timer *);
};
struct loop {
	uint64_t now;
	struct watcher **watchers;
	struct timer **timers;
	size_t timer_count, timer_room;
};
struct chunk {
	STAILQ_ENTRY(chunk) link;
	uint32_t start, end;
	char bytes[];
};
STAILQ_HEAD(chunk_queue, chunk);
struct header {
	char *name;
	char *value;
};
struct rewrite_rule {
	char *pattern;
	int flags;
};
struct route {
	char *prefix;
	void *config;
	SLIST_ENTRY(route) link;
};
struct request {
	int method;
	char *target;
	const char *query;
	struct header *headers;
	unsigned header_count;
	const struct route *route;
	enum {
		BODY_NONE,
		BODY_MEMORY,
		BODY_FILE
	} body_kind;
	union {
		struct {
			uint8_t *data;
			size_t length;
		} memory;
		struct {
			int fd;
			off_t length;
		} file;
	} body;
};
struct client {
	uint64_t id;
	struct watcher io;
	struct timer idle;
	struct request *request;
	struct chunk_queue output;
};
struct backend {
	char host[32];
	TAILQ_HEAD(, upstream) pool;
};
struct upstream {
	struct backend *backend;
	unsigned uses;
	TAILQ_ENTRY(upstream) link;
	char *session;
};
// Nothing but the timer heap holds a retry.
struct retry {
	struct backend *backend;
	int attempt;
	struct timer timer;
	char *reason;
};

static struct loop *g_loop;
static struct backend *g_backends;
static SLIST_HEAD(, route) g_routes;
static __thread char *t_log_line;
static uint64_t g_seed = 7;

static unsigned roll(unsigned limit)
{
	return truth_random(&g_seed, limit);
}

static void timer_place(struct timer *timer, size_t slot)
{
	g_loop->timers[slot] = timer;
	timer->slot = slot;
}

static void timer_settle(struct timer *timer, size_t slot)
{
	struct timer **heap = g_loop->timers;
	for (; slot && heap[(slot - 1) / 2]->due > timer->due; slot = (slot - 1) / 2)
		timer_place(heap[(slot - 1) / 2], slot);
	for (size_t child; (child = 2 * slot + 1) < g_loop->timer_count; slot = child) {
		child += child + 1 < g_loop->timer_count && heap[child + 1]->due < heap[child]->due;
		if (heap[child]->due >= timer->due)
			break;
		timer_place(heap[child], slot);
	}
	timer_place(timer, slot);
}

static void timer_start(struct timer *timer, unsigned delay, void (*fire)(struct timer *))
{
	if (g_loop->timer_count == g_loop->timer_room) {
		g_loop->timer_room = g_loop->timer_room * 2 + 16;
		g_loop->timers = truth_realloc(g_loop->timers, g_loop->timer_room * sizeof(timer),
		                               "timer *[]", "g_loop > timers");
	}
	timer->due = g_loop->now + delay;
	timer->fire = fire;
	timer_settle(timer, g_loop->timer_count++);
}

static void timer_stop(struct timer *timer)
{
	struct timer *last = g_loop->timers[--g_loop->timer_count];
	if (last != timer)
		timer_settle(last, timer->slot);
}

static void request_free(struct request *request)
{
	if (!request)
		return;
	for (unsigned i = 0; i < request->header_count; i++) {
		truth_free(request->headers[i].name);
		truth_free(request->headers[i].value);
	}
	if (request->body_kind == BODY_MEMORY)
		truth_free(request->body.memory.data);
	truth_free(request->headers);
	truth_free(request->target);
	truth_free(request);
}

static struct request *request_parse(void)
{
	static const char *const names[] = {"Host", "Accept", "User-Agent", "Cookie", "X-Request-Id"};
	struct request *request = NEW(request, "g_loop > request");
	char text[64];
	snprintf(text, sizeof(text), "/api/v%u/items?id=%u", roll(20), roll(100000));
	request->target = truth_strdup(text, "g_loop > target");
	request->query = strchr(request->target, '?');
	SLIST_FOREACH(request->route, &g_routes, link)
	if (!strncmp(text, request->route->prefix, strlen(request->route->prefix)))
		break;
	request->headers = truth_malloc(8 * sizeof(struct header), "header[]", "g_loop > headers");
	for (unsigned i = 2 + roll(4); i--;) {
		snprintf(text, sizeof(text), "%0*x", 4 + (int)roll(40), roll(1 << 30));
		request->headers[request->header_count++] = (struct header){
		    truth_strdup(names[i], "g_loop > name"), truth_strdup(text, "g_loop > value")};
	}
	request->body_kind = roll(3);
	if (request->body_kind == BODY_MEMORY) {
		request->body.memory.length = 20 + roll(400);
		request->body.memory.data =
		    truth_malloc(request->body.memory.length, "uint8_t[]", "g_loop > body.memory.data");
		memset(request->body.memory.data, 0x9c, request->body.memory.length);
	} else if (request->body_kind == BODY_FILE) {
		request->body.file.fd = MAX_FDS + roll(100);
		request->body.file.length = roll(1 << 24);
	}
	return request;
}

static void client_flush(struct client *client)
{
	for (struct chunk *chunk; (chunk = STAILQ_FIRST(&client->output));) {
		STAILQ_REMOVE_HEAD(&client->output, link);
		truth_free(chunk);
	}
}

static void client_expire(struct timer *timer)
{
	struct client *client = CONTAINER_OF(timer, struct client, idle);
	g_loop->watchers[client->io.fd] = NULL;
	client_flush(client);
	request_free(client->request);
	truth_free(client);
}

static void retry_fire(struct timer *timer)
{
	struct retry *retry = CONTAINER_OF(timer, struct retry, timer);
	struct upstream *upstream = NEW(upstream, "g_backends > pool");
	upstream->backend = retry->backend;
	upstream->session = truth_strdup("TLS_AES_128_GCM_SHA256", "g_backends > session");
	TAILQ_INSERT_TAIL(&retry->backend->pool, upstream, link);
	truth_free(retry->reason);
	truth_free(retry);
}

static void forward(struct client *client)
{
	struct backend *backend = &g_backends[roll(8)];
	struct upstream *upstream = TAILQ_FIRST(&backend->pool);
	if (!upstream || !roll(8)) {
		struct retry *retry = NEW(retry, "g_loop > timers");
		retry->backend = backend;
		retry->reason = truth_strdup("connection refused", "g_loop > reason");
		timer_start(&retry->timer, 200 + roll(1000), retry_fire);
		return;
	}
	if (++upstream->uses > 7) {
		TAILQ_REMOVE(&backend->pool, upstream, link);
		truth_free(upstream->session);
		truth_free(upstream);
	}
	for (unsigned i = roll(4); i--;) {
		unsigned size = 40 + roll(600);
		struct chunk *chunk = truth_malloc(sizeof(*chunk) + size, "chunk", "g_loop > output");
		chunk->start = 0;
		chunk->end = snprintf(chunk->bytes, size, "HTTP/1.1 200 OK\r\n");
		STAILQ_INSERT_TAIL(&client->output, chunk, link);
	}
}

static void client_ready(struct watcher *watcher)
{
	struct client *client = CONTAINER_OF(watcher, struct client, io);
	client_flush(client);
	request_free(client->request);
	client->request = roll(4) ? request_parse() : NULL;
	if (client->request)
		forward(client);
	timer_stop(&client->idle);
	timer_start(&client->idle, 700, client_expire);
}

static void client_accept(int fd)
{
	struct client *client = NEW(client, "g_loop > watchers | g_loop > timers");
	client->id = g_loop->now;
	client->io = (struct watcher){fd, 1, client_ready};
	STAILQ_INIT(&client->output);
	g_loop->watchers[fd] = &client->io;
	timer_start(&client->idle, 700, client_expire);
}

static void *log_writer(void *unused)
{
	t_log_line = truth_calloc(1, 512, "char[]", "t_log_line");
	truth_park();
	truth_free(t_log_line);
	return unused;
}

int main(void)
{
	g_loop = NEW(loop, "g_loop");
	g_loop->watchers =
	    truth_calloc(MAX_FDS, sizeof(struct watcher *), "watcher *[]", "g_loop > watchers");
	g_backends = truth_calloc(8, sizeof(*g_backends), "backend[]", "g_backends");
	for (int i = 0; i < 8; i++) {
		snprintf(g_backends[i].host, sizeof(g_backends[i].host), "app%d.example", i);
		TAILQ_INIT(&g_backends[i].pool);
	}
	for (int i = 0; i < 20; i++) {
		char prefix[32];
		snprintf(prefix, sizeof(prefix), "/api/v%d/", i);
		struct route *route = NEW(route, "g_routes");
		struct rewrite_rule *rule = NEW(rewrite_rule, "g_routes > config");
		rule->pattern = truth_strdup("^/api/(.*)$", "g_routes > pattern");
		route->prefix = truth_strdup(prefix, "g_routes > prefix");
		route->config = rule;
		SLIST_INSERT_HEAD(&g_routes, route, link);
	}
	pthread_t writer;
	pthread_create(&writer, NULL, log_writer, NULL);
	truth_await(1);
	for (; g_loop->now < 5000; g_loop->now++) {
		int fd = 3 + roll(MAX_FDS - 3);
		if (!g_loop->watchers[fd])
			client_accept(fd);
		g_loop->watchers[fd]->ready(g_loop->watchers[fd]);
		while (g_loop->timer_count && g_loop->timers[0]->due <= g_loop->now) {
			struct timer *timer = g_loop->timers[0];
			timer_stop(timer);
			timer->fire(timer);
		}
	}
	truth_dump();
	return 0;
}
