// The files that commands write. None replaces what may be an input: a dump, a heap profile, a
// program, or a snapshot. Errors name the file.
#pragma once

#include "base/output.h"
#include "base/text.h"

#include <stdint.h>

// Refuses a file by what it holds.
struct ch_error *ch_overwrite_check(const char *path, bool replaces_snapshot);

// Refuses a file by what it holds, or if it cannot be written.
struct ch_error *ch_report_check(const char *path);
// The same, and then writes the file.
struct ch_error *ch_report_write(const char *path, const struct ch_text *text);

// Whether the file is an earlier export to pprof, which may be replaced.
bool ch_is_pprof_export(const char *path);

// The file name of a snapshot for which none was given. The caller frees it.
char *ch_snapshot_name_for_dump(const char *path);
char *ch_snapshot_name_for_pid(uint32_t pid);
