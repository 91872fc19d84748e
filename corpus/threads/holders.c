// Threads that each hold a list from their own stack. Nothing leaks.
//
//     holders COUNT abort|wait [ended]
//
// With `wait` it prints "ready" and waits for input. With `ended` the threads free their lists and
// are joined first, so that only their stacks are left.
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	MOST_THREADS = 1024,
	ITEMS = 50,
};

struct item {
	struct item *next;
	long id;
};

static pthread_barrier_t ready;
static bool ends;

static void *hold(void *argument)
{
	struct item *volatile head = NULL;
	for (long i = 0; i < ITEMS; i++) {
		struct item *item = malloc(sizeof(*item));
		*item = (struct item){head, i};
		head = item;
	}
	pthread_barrier_wait(&ready);
	while (!ends)
		pause();
	while (head) {
		struct item *item = head;
		head = item->next;
		free(item);
	}
	return argument;
}

int main(int argc, char **argv)
{
	static pthread_t threads[MOST_THREADS];
	unsigned long count = argc > 2 ? strtoul(argv[1], NULL, 10) : 0;
	if (!count || count > MOST_THREADS)
		return 2;
	ends = argc > 3;
	pthread_barrier_init(&ready, NULL, count + 1);
	for (unsigned long i = 0; i < count; i++) {
		if (pthread_create(&threads[i], NULL, hold, NULL))
			return 1;
	}
	pthread_barrier_wait(&ready);
	for (unsigned long i = 0; ends && i < count; i++)
		pthread_join(threads[i], NULL);
	if (strcmp(argv[2], "abort") == 0)
		abort();
	char byte;
	return write(STDOUT_FILENO, "ready\n", 6) != 6 || read(STDIN_FILENO, &byte, 1) < 0;
}
