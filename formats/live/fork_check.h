// Whether it is safe to have a process fork, as far as can be told without touching it.
#pragma once

#include "base/error.h"

#include <sys/types.h>

struct ch_error *ch_fork_check(pid_t pid);
// Says of such an error, or of one from ch_fork_create, that it is about --fork.
struct ch_error *ch_fork_refuse(struct ch_error *cause);
