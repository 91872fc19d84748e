// Errors about what the user gave: a wrong request, or a file.
#pragma once

#include "base/error.h"

#include <stddef.h>

#define ch_error_usage(...) ch_error_create(CH_ERROR_USAGE, __VA_ARGS__)

// Puts the path before the error's message. Passes NULL through.
static inline struct ch_error *ch_error_about(const char *path, struct ch_error *error)
{
	return error ? ch_error_wrap(error, "%s", path) : NULL;
}
