// How much room a copy of a running process will take, before it is made.
#pragma once

#include <stdint.h>
#include <sys/types.h>

uint64_t ch_likely_copy_size(pid_t thread);
