// What every form of a result needs besides the result.
#pragma once

#include "base/log.h"
#include "base/model/pause.h"

struct ch_display {
	bool use_color;
	size_t most_rows; // of each table; 0 for the number that is usual there
	const struct ch_log *log;
	const struct ch_pause *pause; // its pid is 0 unless a running process was read
	size_t columns;               // of the terminal; 0 when not known
};

enum {
	CH_USUAL_COLUMNS = 160, // where there is no terminal
	CH_LEAST_ROOM = 32,
};

// How wide a name may be on a line of which `taken` columns go to other things.
static inline size_t ch_display_room(const struct ch_display *display, size_t taken)
{
	size_t columns = display->columns ? display->columns : CH_USUAL_COLUMNS;
	return CH_MAX(columns - CH_MIN(taken, columns), CH_LEAST_ROOM);
}

// How many of `count` rows to show.
static inline size_t ch_display_rows(const struct ch_display *display, size_t count, size_t usual)
{
	return CH_MIN(count, display->most_rows ? display->most_rows : usual);
}

// The same, where it is usual to show all.
static inline size_t ch_display_limit(const struct ch_display *display, size_t count)
{
	return ch_display_rows(display, count, SIZE_MAX);
}
