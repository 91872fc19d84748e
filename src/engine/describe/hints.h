// What the user says that untyped pointers point to.
#pragma once

#include "base/lines.h"

// One line of a hints file: `entry.value = session *`, `g_context = server`.
struct ch_hint {
	char *place;      // "Type.member", or the name of a variable
	char *type;       // what it points to: the right side less one trailing `*`
	const char *path; // of its file
	unsigned line;
};

typedef CH_ARRAY(struct ch_hint) ch_hints;

// The path must outlive the hints.
struct ch_error *ch_hints_add(const char *path, const struct ch_line *line, ch_hints *hints);
void ch_hints_release(ch_hints *hints);
