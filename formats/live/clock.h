#pragma once

#include <stdint.h>
#include <time.h>

// Microseconds: a span, or a moment of the monotonic clock.
typedef int64_t ch_time;

#define CH_MILLISECOND INT64_C(1000)
#define CH_SECOND INT64_C(1000000)
#define CH_NEVER INT64_MAX

static inline ch_time ch_now(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * CH_SECOND + now.tv_nsec / 1000;
}
