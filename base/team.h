// Threads that stay ready between short rounds of tasks, for which ch_parallel_for would spend too
// long on starting them.
#pragma once

#include "base/alloc.h"

#include <stddef.h>

struct ch_team;

// `member` is below the team's `jobs`, and no two tasks that run at once have the same.
typedef void ch_team_task(void *context, size_t index, unsigned member);

// The caller's thread is one of the `jobs`. If others cannot be started, it does their work.
struct ch_team *ch_team_create(unsigned jobs);
void ch_team_destroy(struct ch_team *team);
CH_DEFINE_AUTO(ch_team)

// Calls `task` once for each index below `count`, and waits for them.
void ch_team_run(struct ch_team *team, size_t count, ch_team_task *task, void *context);
