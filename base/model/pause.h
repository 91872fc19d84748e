// How long a running process was stopped to be copied.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct ch_pause {
	uint32_t pid;
	uint64_t microseconds;
	uint64_t threads;
	uint64_t bytes; // copied, less pages of zeros
	bool is_forked; // most of them from a forked copy, after the pause
};
