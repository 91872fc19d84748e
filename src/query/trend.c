#include "src/query/trend.h"

#include "base/alloc.h"

enum ch_trend ch_trend_of(const uint64_t *bytes, size_t count)
{
	double rise = 0, fall = 0, largest_rise = 0;
	size_t rises = 0;
	for (size_t i = 1; i < count; i++) {
		double step = (double)(int64_t)(bytes[i] - bytes[i - 1]);
		rises += step > 0;
		rise += CH_MAX(step, 0);
		fall += CH_MAX(-step, 0);
		largest_rise = CH_MAX(largest_rise, step);
	}
	if (4 * CH_MIN(rise, fall) > CH_MAX(rise, fall))
		return CH_TREND_NOISE;
	if (rise <= fall)
		return fall > 0 ? CH_TREND_SHRINKING : CH_TREND_FLAT;
	if (count == 2 || (4 * rises >= 3 * (count - 1) && largest_rise < 0.9 * rise))
		return CH_TREND_STEADY;
	return CH_TREND_STEP;
}

const char *ch_trend_name(enum ch_trend trend)
{
	static const char *const names[] = {"steady", "step", "noise", "shrinking", "flat"};
	return names[trend];
}
