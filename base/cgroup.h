// The limits that control groups, version 1 or 2, put on this process.
#pragma once

#include <stdint.h>

// `root` comes before every path that is read: "" but in tests. Both give 0 when there is no limit.

// The CPU quota, in whole CPUs, rounded up.
unsigned ch_cgroup_cpus(const char *root);
uint64_t ch_cgroup_memory(const char *root);
