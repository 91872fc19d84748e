#include "base/attempt.h"
#include "base/parallel.h"
#include "base/team.h"

#include <criterion/criterion.h>
#include <stdatomic.h>

struct account {
	uint64_t balance, posted;
	bool needs_more;
};

static void post(void *account, uint64_t amount, uint64_t times)
{
	((struct account *)account)->posted += amount * times;
}

static void pay_twice(void *context)
{
	struct account *account = context;
	for (int i = 0; i < 2; i++) {
		ch_will_change_own(&account->balance);
		account->balance += 10;
		ch_have_effect((struct ch_effect){post, account, 3, 2});
	}
	if (account->needs_more)
		ch_will_change_shared();
}

Test(attempt, one_that_is_given_up_leaves_nothing)
{
	struct ch_attempts attempts = {0};
	struct account account = {.balance = 1};
	cr_assert(ch_attempt(&attempts, pay_twice, &account));
	account.needs_more = true;
	cr_assert_not(ch_attempt(&attempts, pay_twice, &account));
	cr_assert_eq(account.balance, 21);
	cr_assert_eq(account.posted, 0);
	ch_attempts_apply(&attempts);
	cr_assert_eq(account.posted, 12);
	ch_attempts_release(&attempts);
}

Test(attempt, the_same_work_goes_ahead_outside_one)
{
	struct account account = {.needs_more = true};
	pay_twice(&account);
	cr_assert_eq(account.balance, 20);
	cr_assert_eq(account.posted, 12);
}

enum {
	MEMBERS = 5,
	TASKS = 40
};

struct tasks {
	unsigned runs[TASKS];
	atomic_uint busy[MEMBERS], clashes;
};

static void run_task(void *context, size_t index, unsigned member)
{
	struct tasks *tasks = context;
	tasks->clashes += tasks->busy[member]++;
	tasks->runs[index]++;
	tasks->busy[member]--;
}

Test(team, each_task_runs_once_in_each_round)
{
	struct tasks tasks = {0};
	CH_AUTO(ch_team) *team = ch_team_create(MEMBERS);
	for (size_t count = 0; count <= TASKS; count++)
		ch_team_run(team, count, run_task, &tasks);
	for (unsigned i = 0; i < TASKS; i++)
		cr_assert_eq(tasks.runs[i], TASKS - i);
	cr_assert_eq(tasks.clashes, 0);
}

static void add_indexes(void *sum, size_t first, size_t end)
{
	uint64_t part = 0;
	for (size_t i = first; i < end; i++)
		part += i + 1;
	*(_Atomic uint64_t *)sum += part;
}

Test(parallel, stretches_cover_an_array_once)
{
	const uint64_t counts[] = {0, 1, 1 << 17, (1 << 17) + 1, 1000003};
	for (size_t i = 0; i < CH_LENGTH(counts); i++) {
		_Atomic uint64_t sum = 0;
		ch_parallel_stretches(3, counts[i], add_indexes, &sum);
		cr_assert_eq(sum, counts[i] * (counts[i] + 1) / 2);
	}
}
