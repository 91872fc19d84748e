// The parts that JSON results share. Values are made for jansson's `*_new` calls and "o" format.
#pragma once

#include "src/cli/cli.h"
#include "src/query/tree.h"

#include <jansson.h>

// `schema`, `complete` and `warnings`, of all the inputs so far.
json_t *ch_json_result(const struct ch_cli *cli);
// The same, then `allocators`, `live`, `free`, `leaked` and `typed`.
json_t *ch_json_totals(const struct ch_cli *cli, const struct ch_snapshot *snapshot);

json_t *ch_json_tally(struct ch_tally tally);
// Null unless it is known.
void ch_json_set_tally(json_t *object, const char *key, bool is_known, struct ch_tally tally);
json_t *ch_json_address(uint64_t address);
// Made safe first; null when it is NULL or empty.
json_t *ch_json_text(const char *text);
// `name`, `count` and `bytes`.
json_t *ch_json_row(const char *name, struct ch_tally tally);
// Sets `declared_type`, `file` and `line`, each null when not known.
void ch_json_set_declaration(json_t *object, const char *type, const char *file, uint32_t line);

// Prints the result and releases it.
void ch_json_print(json_t *result);
