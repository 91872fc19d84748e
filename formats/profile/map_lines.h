// The lines of a profile's map. pprof knows two forms, and lets a log's prefix stand before either:
//
//     START-END rwxp OFFSET DEVICE INODE PATH            as in /proc/PID/maps
//     START-END: [rwxp] PATH [(@OFFSET)] [BUILD-ID]      the brief form, which lists only code
//
// After a line NAME=VALUE, a path may have $NAME in it.
#pragma once

#include "base/model/process.h"

struct ch_map_line {
	struct ch_segment segment;
	bool is_brief;
	uint64_t inode;
	uint8_t build_id[CH_MAX_BUILD_ID];
	unsigned build_id_size;
};

struct ch_map_variable {
	const char *name, *value;
};

// Zero-initialised but for the arena, there are none.
struct ch_map_lines {
	struct ch_arena *arena; // for the paths
	CH_ARRAY(struct ch_map_line) mappings;
	CH_ARRAY(struct ch_map_variable) variables;
	size_t substituted; // bytes
};

bool ch_map_lines_start_at(const char *line);
// False if the line is neither a mapping nor a variable.
bool ch_map_lines_add(struct ch_map_lines *lines, const char *line);
void ch_map_lines_release(struct ch_map_lines *lines);
