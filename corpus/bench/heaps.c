// Heaps that each strain one part of an analysis: `heaps SHAPE N` builds one and aborts.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct point {
	int32_t x, y;
};

struct entry {
	struct entry *next, *prev;
	uint64_t key;
};

struct vertex {
	struct vertex *edges[4];
	uint64_t weight;
};

struct request {
	char *path;
	struct point *origin;
};

struct point **g_points;
uint64_t *g_buffers[8];
struct entry *g_list;
struct vertex *g_start;
void *g_reserved[2];
_Thread_local struct request *t_request;

static uint64_t next_random(void)
{
	static uint64_t state = 88172645463325252;
	state ^= state << 13;
	state ^= state >> 7;
	return state ^= state << 17;
}

static void tiny(size_t count)
{
	g_points = calloc(count, sizeof(struct point *));
	for (size_t i = 0; i < count; i++) {
		g_points[i] = malloc(sizeof(struct point));
		*g_points[i] = (struct point){(int32_t)i, (int32_t)next_random()};
	}
}

// Half hold noise and half small numbers. One leak makes all of it worth a second search.
static void huge(size_t megabytes)
{
	size_t words = (megabytes << 20) / 8 / sizeof(uint64_t);
	for (size_t i = 0; i < 8; i++) {
		g_buffers[i] = malloc(words * sizeof(uint64_t));
		for (size_t at = 0; at < words; at++)
			g_buffers[i][at] = next_random() >> (i % 2 ? 44 : 0);
	}
	tiny(100);
	g_points[50] = NULL;
}

static void list(size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct entry *entry = malloc(sizeof(*entry));
		*entry = (struct entry){g_list, NULL, next_random()};
		if (g_list)
			g_list->prev = entry;
		g_list = entry;
	}
}

// Uses the list as its queue, and marks a vertex by a weight of its own.
static size_t count_reached(struct vertex **list)
{
	size_t count = 1;
	list[0]->weight += 1000;
	for (size_t done = 0; done < count; done++) {
		for (size_t e = 0; e < 4; e++) {
			struct vertex *next = list[done]->edges[e];
			if (next->weight < 1000) {
				next->weight += 1000;
				list[count++] = next;
			}
		}
	}
	return count;
}

// Prints how many vertices cannot be reached: about one in fifty.
static void graph(size_t count)
{
	struct vertex **all = calloc(count, sizeof(struct vertex *));
	for (size_t i = 0; i < count; i++)
		all[i] = malloc(sizeof(struct vertex));
	for (size_t i = 0; i < count; i++) {
		for (size_t e = 0; e < 4; e++)
			all[i]->edges[e] = all[next_random() % count];
		all[i]->weight = next_random() % 1000;
	}
	g_start = all[0];
	dprintf(STDOUT_FILENO, "%zu\n", count - count_reached(all));
	free(all);
}

static void leaks(size_t count)
{
	for (size_t i = 0; i < count / 4; i++) {
		g_list = NULL;
		list(4);
	}
}

// As a garbage collector's heap: tagged words that lead all over one mapping, and some blocks.
static void tagged(size_t count)
{
	g_reserved[0] = mmap(NULL, count * sizeof(char *), PROT_READ | PROT_WRITE,
	                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (g_reserved[0] == MAP_FAILED)
		exit(1);
	char **words = (char **)g_reserved[0];
	for (size_t i = 0; i < count; i += 2)
		words[i] = (char *)&words[next_random() % count] + 1;
	for (size_t i = 1; i < count; i += 128)
		words[i] = strdup("held by the mapping");
}

static pthread_barrier_t ready;

__attribute__((noinline)) static void serve(int depth)
{
	struct request *volatile request = malloc(sizeof(*request));
	*request = (struct request){strdup("/index.html"), calloc(1, sizeof(struct point))};
	t_request = request;
	if (depth) {
		serve(depth - 1);
	} else {
		pthread_barrier_wait(&ready);
		pause();
	}
	free(request);
}

static void *work(void *unused)
{
	serve(8);
	return unused;
}

static void threads(size_t count)
{
	pthread_barrier_init(&ready, NULL, count + 1);
	for (size_t i = 0; i < count; i++) {
		pthread_t thread;
		if (pthread_create(&thread, NULL, work, NULL) != 0)
			exit(1);
	}
	pthread_barrier_wait(&ready);
}

// Terabytes that cannot be accessed, and gigabytes of which one page in the middle was written.
static void reserved(size_t terabytes)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
	size_t sparse = (size_t)16 << 30;
	g_reserved[0] = mmap(NULL, terabytes << 40, PROT_NONE, flags, -1, 0);
	g_reserved[1] = mmap(NULL, sparse, PROT_READ | PROT_WRITE, flags, -1, 0);
	if (g_reserved[0] == MAP_FAILED || g_reserved[1] == MAP_FAILED)
		exit(1);
	((char **)g_reserved[1])[sparse / 2 / sizeof(char *)] = strdup("held from far away");
	tiny(100000);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*make)(size_t);
	} shapes[] = {{"tiny", tiny},         {"huge", huge},    {"list", list},
	              {"graph", graph},       {"leaks", leaks},  {"threads", threads},
	              {"reserved", reserved}, {"tagged", tagged}};
	for (size_t i = 0; argc == 3 && i < sizeof(shapes) / sizeof(*shapes); i++) {
		if (strcmp(argv[1], shapes[i].name) == 0) {
			shapes[i].make(strtoull(argv[2], NULL, 10));
			abort();
		}
	}
	return 2;
}
