// Telling steady growth from noise.
#pragma once

#include <stddef.h>
#include <stdint.h>

// The most suspicious comes first.
enum ch_trend {
	CH_TREND_STEADY,    // up in three steps of four, and no one step is nine tenths of the rise
	CH_TREND_STEP,      // up, but not steadily
	CH_TREND_NOISE,     // up and down: the lesser movement is over a quarter of the greater
	CH_TREND_SHRINKING, //
	CH_TREND_FLAT,
};

// Of a series of sizes, in the order of time. Any growth between only two is steady.
enum ch_trend ch_trend_of(const uint64_t *bytes, size_t count);
const char *ch_trend_name(enum ch_trend trend);
