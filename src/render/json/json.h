// The parts that JSON results share. Values are made for jansson's `*_new` calls and "o" format.
#pragma once

#include "src/query/mixed_tally.h"
#include "src/query/sites.h"
#include "src/render/display.h"

#include <jansson.h>

// `schema`, `complete` and `warnings`, of all the inputs so far.
json_t *ch_json_result(const struct ch_display *display);

// Null unless it is known.
void ch_json_set_tally(json_t *object, const char *key, bool is_known, struct ch_tally tally);

// ch_json_result, then `allocators`, `live`, `pooled`, `free`, `leaked`, `typed` and `stack_only`.
json_t *ch_json_totals(const struct ch_display *display, const struct ch_snapshot *snapshot);

json_t *ch_json_tally(struct ch_tally tally);
// These add `objects`, unless there are none.
json_t *ch_json_with_objects(json_t *object, uint64_t objects);
json_t *ch_json_mixed(struct ch_mixed_tally tally);
json_t *ch_json_mixed_row(const char *name, struct ch_mixed_tally tally);

json_t *ch_json_address(uint64_t address);
json_t *ch_json_unless_zero(uint32_t number);

// Made safe first; null when it is NULL or empty.
json_t *ch_json_text(const char *text);

// `name`, `count` and `bytes`.
json_t *ch_json_row(const char *name, struct ch_tally tally);

// Sets `declared_type`, `file` and `line`, each null when not known.
void ch_json_set_declaration(json_t *object, const char *type, const char *file, uint32_t line);

// Prints the result and releases it.
void ch_json_print(json_t *result);

// Says what the figures of sites are: `by`, `measure`, `sampling_period` and `allocated`.
void ch_json_set_site_basis(json_t *result, const struct ch_snapshot *snapshot,
                            struct ch_site_view sites);

// Sets `output` to the path of a file that was written, or to null, and returns the result.
json_t *ch_json_with_output(json_t *result, const char *path);
