// Users that grow in number beside orders that do not, all in one pool. It prints how many there
// are of each, and their sizes.
//   growing chunks|filling|mapped|shared|apr|apr-unheld|lost USERS
#include "say.h"

#include <apr_general.h>
#include <obstack.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define obstack_chunk_alloc malloc
#define obstack_chunk_free free

enum {
	ORDERS = 200,
	CHUNK = 16384,
	ARENA = 2 << 20
};

struct user {
	struct user *next;
	long scores[7];
};

struct order {
	double price;
	long quantity[5];
};

struct chunk {
	struct chunk *next;
	size_t used;
	char data[];
};

struct arena {
	char *base, *next, *end;
};

struct chunk *g_chunks;
struct arena g_arena;
apr_pool_t *g_requests;
struct user *g_users;
struct order *g_orders[ORDERS];

static void *from_chunks(size_t size)
{
	if (!g_chunks || g_chunks->used + size > CHUNK) {
		struct chunk *chunk = calloc(1, sizeof(*chunk) + CHUNK);
		chunk->next = g_chunks;
		g_chunks = chunk;
	}
	g_chunks->used += size;
	return g_chunks->data + g_chunks->used - size;
}

static void *from_arena(size_t size)
{
	g_arena.next += size;
	return g_arena.next - size;
}

static void *from_apr(size_t size)
{
	return apr_palloc(g_requests, size);
}

static void start_arena(char *memory)
{
	g_arena = (struct arena){memory, memory, memory + ARENA};
}

static void fill(void *(*allocate)(size_t), long users)
{
	for (int i = 0; i < ORDERS; i++) {
		g_orders[i] = allocate(sizeof(struct order));
		*g_orders[i] = (struct order){1.5, {1, 2, 3, 4, 5}};
	}
	for (long i = 0; i < users; i++) {
		struct user *user = allocate(sizeof(*user));
		*user = (struct user){g_users, {1, 2, 3, 4, 5, 6, 7}};
		g_users = user;
	}
}

static __attribute__((noinline)) void lose_obstack(long users)
{
	struct obstack *pool = malloc(sizeof(*pool));
	obstack_init(pool);
	struct user *last = NULL;
	for (long i = 0; i < users; i++) {
		struct user user = {last, {1, 2, 3, 4, 5, 6, 7}};
		last = obstack_copy(pool, &user, sizeof(user));
	}
	say("lost", obstack_memory_used(pool));
}

static __attribute__((noinline)) void clear_stack(void)
{
	volatile char junk[16384];
	for (size_t i = 0; i < sizeof(junk); i++)
		junk[i] = 0;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	const char *how = argv[1];
	long users = strtol(argv[2], NULL, 10);
	if (strcmp(how, "chunks") == 0) {
		fill(from_chunks, users);
	} else if (strcmp(how, "lost") == 0) {
		lose_obstack(users);
	} else if (strncmp(how, "apr", 3) == 0) {
		apr_initialize();
		apr_pool_create(&g_requests, NULL);
		fill(from_apr, users);
		g_users = strcmp(how, "apr-unheld") == 0 ? NULL : g_users;
	} else {
		int flags = MAP_ANONYMOUS | (strcmp(how, "shared") == 0 ? MAP_SHARED : MAP_PRIVATE);
		start_arena(strcmp(how, "filling") == 0
		                ? calloc(1, ARENA)
		                : mmap(NULL, ARENA, PROT_READ | PROT_WRITE, flags, -1, 0));
		fill(from_arena, users);
	}
	say("users", users);
	say("user", sizeof(struct user));
	say("orders", ORDERS);
	say("order", sizeof(struct order));
	clear_stack();
	abort();
}
