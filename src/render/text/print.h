// The parts that text results share. All goes to standard output.
#pragma once

#include "src/query/mixed_tally.h"
#include "src/query/sites.h"
#include "src/render/display.h"

// The values are the codes that terminals know.
enum ch_style {
	CH_PLAIN = 0,
	CH_BOLD = 1,
	CH_DIM = 2,
	CH_RED = 31,
	CH_GREEN = 32,
	CH_YELLOW = 33,
};

void ch_print(const struct ch_display *display, enum ch_style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// Ends a row with what is known of its declaration: "   std::vector<Job>  (queue.h:14)". The type
// is shortened to fit after the `taken` columns before it.
void ch_print_declaration(const struct ch_display *display, size_t taken, const char *type,
                          const char *file, uint32_t line);

// Prints a name that loses its template arguments if it is too wide. Returns its width.
size_t ch_print_name(const struct ch_display *display, enum ch_style style, size_t taken,
                     const char *name);

// Ends a row with both.
void ch_print_named(const struct ch_display *display, size_t taken, const char *name,
                    const char *type, const char *file, uint32_t line);

// A line that says that the result is partial, if it is.
void ch_print_partial(const struct ch_display *display);

// "<label>    4.7 MiB in 4,663 blocks<remark>"
void ch_print_tally(const struct ch_display *display, enum ch_style style, const char *label,
                    struct ch_tally tally, const char *remark);
void ch_print_mixed(const struct ch_display *display, enum ch_style style, const char *label,
                    struct ch_mixed_tally tally, const char *remark);

// A cell of the column of objects, which only a table with some has. Returns its width.
int ch_print_objects(bool is_shown, uint64_t objects);

static inline const char *ch_objects_heading(bool is_shown)
{
	return is_shown ? "     objects" : "";
}

// A line of its own, unless there are none.
void ch_print_leaked_objects(const struct ch_display *display, struct ch_tally objects);

void ch_print_leaked(const struct ch_display *display, bool has_verdict, struct ch_tally leaked);

// Prints the size of the live heap, and says so if the result is partial. False if there is no
// heap, which it says instead.
bool ch_print_headline(const struct ch_display *display, const struct ch_snapshot *snapshot);

// The lines under the headline that say what the figures of sites are.
void ch_print_site_basis(const struct ch_display *display, const struct ch_snapshot *snapshot,
                         struct ch_site_view sites);

// A line with a path, which may hold any bytes, between two fixed texts.
void ch_print_path(const char *before, const char *path, const char *after);
