// The one reader for files that people type. It takes UTF-8, UTF-16 and Windows-1252, with or
// without a byte order mark, and any line ending.
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "base/text.h"

struct ch_line {
	char *text; // UTF-8, never empty; trimmed, and each run of spaces or tabs is one space
	unsigned number;
};

typedef CH_ARRAY(struct ch_line) ch_lines;

// Leaves out blank lines and comments. A comment starts at a `#` that opens the line or follows a
// space. The file may be a pipe. Messages name the file and, where it applies, the line.
struct ch_error *ch_lines_read(const char *path, ch_lines *lines);
void ch_lines_release(ch_lines *lines);

#define CH_AUTO_LINES __attribute__((cleanup(ch_lines_release))) ch_lines

// "<path>: line <number>: <problem>: <the line's text>"
struct ch_error *ch_line_error(const char *path, const struct ch_line *line, const char *problem);

// For a reader that must keep the spaces inside its lines. The text as UTF-8, which the caller
// frees; or NULL if it is not text.
char *ch_lines_decode(const struct ch_text *raw);
// The length of the space at `text`, or 0.
size_t ch_space_length(const char *text);
