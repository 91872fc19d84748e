// The lines of suppression files.
#pragma once

#include "base/error.h"
#include "base/model/snapshot.h"
#include "src/query/stack_pattern.h"

#define CH_WARNING_UNUSED_SUPPRESSION "unused-suppression"
#define CH_WARNING_INEXACT_SUPPRESSION "inexact-suppression"

struct ch_suppression {
	char *pattern;                 // a glob for types and groups
	struct ch_stack_pattern stack; // only for a line with `leak:`
	const char *path;              // of its file
	unsigned line;
	bool is_used;
	struct ch_tally suppressed; // what it was the first to match
};

typedef CH_ARRAY(struct ch_suppression) ch_suppressions;

// Appends a file's patterns: one on each line, with or without `leak:` before it.
// The path must outlive them.
struct ch_error *ch_suppressions_read(const char *path, ch_suppressions *suppressions);
void ch_suppressions_release(ch_suppressions *suppressions);

bool ch_suppressions_name_stacks(const ch_suppressions *suppressions);
