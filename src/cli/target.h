// The files that commands write. None replaces an input, or what may be one: a dump, a heap
// profile, a program, or a snapshot. Errors name the file.
#pragma once

#include "base/output.h"
#include "base/text.h"
#include "src/cli/cli.h"

// `-`, or a path that leads there. /dev/null does not count, as it may serve twice.
bool ch_target_is_stdout(const char *path);
// Refuses a file that the command line names for reading.
struct ch_error *ch_target_check_inputs(const struct ch_cli *cli, const char *path);
// Refuses a file by what it holds.
struct ch_error *ch_target_check_content(const char *path, bool replaces_snapshot);

// Refuses a file by what it holds, or if it cannot be written.
struct ch_error *ch_report_check(const char *path);
// The same, and then writes the file.
struct ch_error *ch_report_write(const char *path, const struct ch_text *text);

// Whether the file is an earlier export to pprof, which may be replaced.
bool ch_target_is_pprof(const char *path);
