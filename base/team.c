#include "base/team.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

// Waking a thread takes longer than many a round, so one that waits first only yields.
enum {
	YIELDS = 2000
};

struct member {
	struct ch_team *team;
	pthread_t thread;
	unsigned number;
};

struct ch_team {
	pthread_mutex_t lock;
	pthread_cond_t has_changed;
	ch_team_task *task; // NULL tells the members to end
	void *context;
	size_t count;
	atomic_size_t next;
	atomic_size_t rounds, reports; // each member reports once in a round
	unsigned started;
	struct member members[];
};

static void await(struct ch_team *team, const atomic_size_t *counter, size_t value)
{
	for (unsigned i = 0; i < YIELDS; i++) {
		if (*counter == value)
			return;
		sched_yield();
	}
	pthread_mutex_lock(&team->lock);
	while (*counter != value)
		pthread_cond_wait(&team->has_changed, &team->lock);
	pthread_mutex_unlock(&team->lock);
}

static void count_up(struct ch_team *team, atomic_size_t *counter)
{
	pthread_mutex_lock(&team->lock);
	++*counter;
	pthread_cond_broadcast(&team->has_changed);
	pthread_mutex_unlock(&team->lock);
}

static void take_tasks(struct ch_team *team, unsigned member)
{
	for (size_t index; (index = team->next++) < team->count;)
		team->task(team->context, index, member);
}

static void *serve(void *argument)
{
	const struct member *member = argument;
	struct ch_team *team = member->team;
	for (size_t round = 1;; round++) {
		await(team, &team->rounds, round);
		if (!team->task)
			return NULL;
		take_tasks(team, member->number);
		count_up(team, &team->reports);
	}
}

struct ch_team *ch_team_create(unsigned jobs)
{
	struct ch_team *team = ch_alloc(1, sizeof(*team) + jobs * sizeof(*team->members));
	pthread_mutex_init(&team->lock, NULL);
	pthread_cond_init(&team->has_changed, NULL);
	for (; team->started + 1 < jobs; team->started++) {
		struct member *member = &team->members[team->started];
		*member = (struct member){.team = team, .number = team->started + 1};
		if (pthread_create(&member->thread, NULL, serve, member) != 0)
			break;
	}
	return team;
}

void ch_team_destroy(struct ch_team *team)
{
	if (!team)
		return;
	team->task = NULL;
	count_up(team, &team->rounds);
	while (team->started)
		pthread_join(team->members[--team->started].thread, NULL);
	pthread_cond_destroy(&team->has_changed);
	pthread_mutex_destroy(&team->lock);
	free(team);
}

void ch_team_run(struct ch_team *team, size_t count, ch_team_task *task, void *context)
{
	team->task = task;
	team->context = context;
	team->count = count;
	team->next = 0;
	count_up(team, &team->rounds);
	take_tasks(team, 0);
	await(team, &team->reports, team->rounds * team->started);
}
