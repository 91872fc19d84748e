// Two lists share one pool, and take turns in it: owners POOL SESSIONS
// Built as C++, it has the pools of C++ libraries. Each session has a name in the pool too.
#include "say.h"

#include <stdlib.h>
#include <string.h>

enum {
	EVENTS = 500,
	NAME_SIZE = 24,
};

struct session {
	struct session *next;
	char *name;
	long counters[8];
};

struct event {
	struct event *older;
	double times[9];
};

struct pool {
	const char *name;
	void *(*take)(size_t size);
};

#ifdef __cplusplus
#include <google/protobuf/arena.h>
#include <memory_resource>

template <class Resource> static void *from_resource(size_t size)
{
	static Resource resource;
	return resource.allocate(size, 8);
}

static void *from_arena(size_t size)
{
	static google::protobuf::Arena arena;
	return google::protobuf::Arena::CreateArray<char>(&arena, size);
}

static const pool pools[] = {
    {"protobuf", from_arena},
    {"monotonic", from_resource<std::pmr::monotonic_buffer_resource>},
    {"pool-resources", from_resource<std::pmr::unsynchronized_pool_resource>},
};
#else
#include <apr_general.h>
#include <apr_pools.h>
#include <glib.h>
#include <obstack.h>
#include <talloc.h>

#define obstack_chunk_alloc malloc
#define obstack_chunk_free free

static void *from_apr(size_t size)
{
	static apr_pool_t *pool;
	if (!pool) {
		apr_initialize();
		apr_pool_create(&pool, NULL);
	}
	return apr_palloc(pool, size);
}

static void *from_talloc(size_t size)
{
	static void *pool;
	if (!pool)
		pool = talloc_pool(NULL, 100000);
	return talloc_size(pool, size);
}

static void *from_obstack(size_t size)
{
	static struct obstack stack;
	if (!stack.chunk)
		obstack_init(&stack);
	return obstack_alloc(&stack, size);
}

static const struct pool pools[] = {
    {"gslice", g_slice_alloc},
    {"apr", from_apr},
    {"talloc", from_talloc},
    {"obstack", from_obstack},
};
#endif

struct {
	struct session *sessions;
	struct event *events;
} app;

static void *take(const struct pool *pool, const char *what, size_t size)
{
	void *object = memset(pool->take(size), 0, size);
	say(what, (uintptr_t)object);
	return object;
}

static void fill(const struct pool *pool, size_t sessions)
{
	for (size_t i = 0; i < sessions; i++) {
		struct session *session = (struct session *)take(pool, "session", sizeof(*session));
		session->name = (char *)memset(take(pool, "name", NAME_SIZE), 'x', NAME_SIZE - 1);
		session->next = app.sessions;
		app.sessions = session;
		if (i >= EVENTS)
			continue;
		struct event *event = (struct event *)take(pool, "event", sizeof(*event));
		event->older = app.events;
		app.events = event;
	}
}

int main(int argc, char **argv)
{
	for (size_t i = 0; argc == 3 && i < sizeof(pools) / sizeof(*pools); i++) {
		if (strcmp(argv[1], pools[i].name) == 0) {
			fill(&pools[i], strtoul(argv[2], NULL, 10));
			abort();
		}
	}
	return 2;
}
