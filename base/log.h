// What a command has to say besides its result.
#pragma once

#include "base/warnings.h"

#include <stdio.h>

struct ch_log {
	// Shows one line to the user at once, even if the log is quiet.
	void (*say)(const char *format, ...) __attribute__((format(printf, 1, 2)));
	bool is_quiet;
	bool is_partial;      // some input could not be read in full
	ch_warnings warnings; // of every input so far
};

// Keeps a warning, after `source` unless that is NULL, and says it unless the log is quiet.
void ch_log_warn(struct ch_log *log, const char *source, const char *code, const char *message);
