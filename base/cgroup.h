// The limits that control groups, version 1 or 2, put on a process.
#pragma once

#include <stdint.h>
#include <sys/types.h>

// `root` comes before every path that is read: "" but in tests. Both give 0 when there is no limit.

// The CPU quota, in whole CPUs, rounded up.
unsigned ch_cgroup_cpus(const char *root);
uint64_t ch_cgroup_memory(const char *root);

// How much more the groups of another process may take. Both give UINT64_MAX when there is no
// limit.

// The page cache counts as free.
uint64_t ch_cgroup_memory_left(const char *root, pid_t process);
uint64_t ch_cgroup_tasks_left(const char *root, pid_t process);
