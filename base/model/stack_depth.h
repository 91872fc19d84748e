#pragma once

enum {
	// The calls that are unwound for one thread: all that the usual stack of 8 MiB can hold.
	CH_MAX_STACK_DEPTH = 1 << 19,
	// Snapshots that an earlier release wrote end here.
	CH_OLDER_MAX_STACK_DEPTH = 1 << 16,
};
