#include "base/parallel.h"

#include "base/alloc.h"
#include "base/cgroup.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
	PAGE = 4096,
	PIECE = 8 << 20,
	STRETCH = 1 << 17
};

struct batch {
	void (*task)(void *context, size_t index);
	void *context;
	size_t count;
	atomic_size_t next;
};

unsigned ch_default_jobs(void)
{
	cpu_set_t allowed;
	long online = sysconf(_SC_NPROCESSORS_ONLN);
	unsigned cpus = sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed)
	                                                                     : CH_MAX(online, 1);
	unsigned quota = ch_cgroup_cpus("");
	return quota ? CH_MIN(quota, cpus) : cpus;
}

static void *work(void *argument)
{
	struct batch *batch = argument;
	for (size_t index; (index = atomic_fetch_add(&batch->next, 1)) < batch->count;)
		batch->task(batch->context, index);
	return NULL;
}

void ch_parallel_for(unsigned jobs, size_t count, void (*task)(void *context, size_t index),
                     void *context)
{
	struct batch batch = {.task = task, .context = context, .count = count};
	size_t wanted = CH_MIN(jobs, count), started = 0;
	pthread_t *threads = ch_alloc(wanted, sizeof(*threads));
	while (started + 1 < wanted && pthread_create(&threads[started], NULL, work, &batch) == 0)
		started++;
	work(&batch);
	while (started)
		pthread_join(threads[--started], NULL);
	free(threads);
}

struct stretches {
	void (*task)(void *context, size_t first, size_t end);
	void *context;
	size_t count;
};

static void run_stretch(void *context, size_t index)
{
	const struct stretches *all = context;
	all->task(all->context, index * STRETCH, CH_MIN((index + 1) * STRETCH, all->count));
}

void ch_parallel_stretches(unsigned jobs, size_t count,
                           void (*task)(void *context, size_t first, size_t end), void *context)
{
	ch_parallel_for(jobs, (count + STRETCH - 1) / STRETCH, run_stretch,
	                &(struct stretches){task, context, count});
}

static void touch_piece(void *column, size_t index)
{
	for (size_t at = 0; at < PIECE; at += PAGE)
		((volatile char *)column)[index * PIECE + at] = 0;
}

void *ch_alloc_column_now(unsigned jobs, size_t count, size_t size)
{
	void *column = ch_alloc_column(count, size);
	ch_parallel_for(jobs, count * size / PIECE, touch_piece, column);
	return column;
}
