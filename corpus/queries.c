// A heap whose blocks and pointers are all printed. It waits for a byte, adds and drops some jobs,
// prints the heap again, and waits for the end of its input. A test overwrites the Qs in the
// binary.
#include "say.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/prctl.h>

enum {
	JOBS = 2000
};

struct job {
	long id;
	struct job *next;
	char *payload;
};

struct type_QQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQ {
	long words[9];
};

struct job *queue;
struct type_QQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQ
    *variable_QQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQ;

#define ODD variable_QQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQ

static struct job *create(struct job *next)
{
	struct job *job = calloc(1, sizeof(*job));
	job->next = next;
	job->payload = calloc(1, 100);
	return job;
}

static void say_block(const char *name, void *block)
{
	say(name, (uintptr_t)block);
	say("size", malloc_usable_size(block));
}

static void say_heap_and_wait(void)
{
	for (struct job *job = queue; job; job = job->next) {
		say_block("job", job);
		say_block("payload", job->payload);
	}
	say_block("odd", ODD);
	say("ready", 0);
	char byte;
	if (read(STDIN_FILENO, &byte, 1) != 1)
		_exit(0);
}

int main(void)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	ODD = calloc(1, sizeof(*ODD));
	for (int i = 0; i < JOBS; i++)
		queue = create(queue);
	say_heap_and_wait();

	// All the new jobs come first, so that none takes the place of an old one.
	struct job *old = queue;
	for (int i = 0; i < JOBS / 4; i++)
		queue = create(queue);
	for (struct job *job = old; job && job->next; job = job->next) {
		struct job *done = job->next;
		job->next = done->next;
		free(done->payload);
		free(done);
	}
	say_heap_and_wait();
	return 0;
}
