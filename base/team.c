#include "base/team.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

// Waking a thread takes longer than many a round, so one that waits first spins for about as long.
enum {
	SPINS = 200000
};

struct member {
	struct ch_team *team;
	pthread_t thread;
	unsigned number;
};

// Tasks are numbered across all the rounds. A round waits for its tasks and not for the members,
// some of which may have no CPU.
struct ch_team {
	pthread_mutex_t lock;
	pthread_cond_t has_changed;
	ch_team_task *task; // NULL tells the members to end
	void *context;
	size_t first, taken;
	atomic_size_t offered, done;
	unsigned started;
	struct member members[];
};

// Until the counter is no longer below the value. The lock is held before and after.
static void await(struct ch_team *team, const atomic_size_t *counter, size_t value)
{
	pthread_mutex_unlock(&team->lock);
	for (unsigned i = 0; i < SPINS && atomic_load_explicit(counter, memory_order_relaxed) < value;
	     i++)
		continue;
	pthread_mutex_lock(&team->lock);
	while (*counter < value)
		pthread_cond_wait(&team->has_changed, &team->lock);
}

// The lock is held before and after.
static void take_tasks(struct ch_team *team, unsigned member)
{
	while (team->task && team->taken < team->offered) {
		size_t index = team->taken++ - team->first;
		pthread_mutex_unlock(&team->lock);
		team->task(team->context, index, member);
		pthread_mutex_lock(&team->lock);
		if (++team->done == team->offered)
			pthread_cond_broadcast(&team->has_changed);
	}
}

static void *serve(void *argument)
{
	const struct member *member = argument;
	struct ch_team *team = member->team;
	pthread_mutex_lock(&team->lock);
	do {
		await(team, &team->offered, team->taken + 1);
		take_tasks(team, member->number);
	} while (team->task);
	pthread_mutex_unlock(&team->lock);
	return NULL;
}

struct ch_team *ch_team_create(unsigned jobs)
{
	struct ch_team *team = ch_alloc(1, sizeof(*team) + jobs * sizeof(*team->members));
	team->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
	pthread_cond_init(&team->has_changed, NULL);
	for (; team->started + 1 < jobs; team->started++) {
		struct member *member = &team->members[team->started];
		*member = (struct member){.team = team, .number = team->started + 1};
		if (pthread_create(&member->thread, NULL, serve, member) != 0)
			break;
	}
	return team;
}

// It leaves the lock held.
static void offer(struct ch_team *team, size_t count, ch_team_task *task, void *context)
{
	pthread_mutex_lock(&team->lock);
	team->task = task;
	team->context = context;
	team->first = team->taken;
	team->offered += count;
	pthread_cond_broadcast(&team->has_changed);
}

void ch_team_destroy(struct ch_team *team)
{
	if (!team)
		return;
	offer(team, 1, NULL, NULL);
	pthread_mutex_unlock(&team->lock);
	while (team->started)
		pthread_join(team->members[--team->started].thread, NULL);
	pthread_cond_destroy(&team->has_changed);
	pthread_mutex_destroy(&team->lock);
	free(team);
}

void ch_team_run(struct ch_team *team, size_t count, ch_team_task *task, void *context)
{
	offer(team, count, task, context);
	take_tasks(team, 0);
	await(team, &team->done, team->offered);
	pthread_mutex_unlock(&team->lock);
}
