// How much memory optional work may take without harm to this process or to others.
#pragma once

#include <stdint.h>

// What the kernel says is available, within what the cgroup's limit leaves. It is 0 under
// `ulimit -v` or `ulimit -d`, where going over is fatal. `root` comes before every path that is
// read: "" but in tests.
uint64_t ch_spare_memory(const char *root);
