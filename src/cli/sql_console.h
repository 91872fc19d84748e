// Reading statements from the command line, from a pipe or from a prompt. Only the prompt carries
// on after an error or Ctrl-C.
#pragma once

#include "src/render/sql/print.h"

// Runs the statements of `query.text`, or those of standard input if that is NULL.
struct ch_error *ch_sql_console_run(const struct ch_display *display, enum ch_rows_format format,
                                    struct ch_sql *sql, struct ch_sql_query query);
