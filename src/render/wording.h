// The names and sentences that several forms of a result share. The caller frees each `char *`.
#pragma once

#include "src/query/gates.h"

struct ch_use_name {
	const char *key, *label;
};

extern const struct ch_use_name ch_use_names[CH_USE_COUNT];

char *ch_mapping_name(const struct ch_snapshot *snapshot, const struct ch_mapping *mapping);

// Says in one line why the process is as large as it is.
char *ch_account_summary(const struct ch_snapshot *snapshot);

char *ch_size_class_name(const struct ch_usage *row);
char *ch_arena_name(const struct ch_usage *row);

// "the leaks come to 64 bytes, over the limit of 0"
char *ch_gate_message(const struct ch_gate *gate);
