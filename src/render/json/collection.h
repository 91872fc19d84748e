// The result of `collect`, as JSON.
#pragma once

#include "src/query/collection.h"
#include "src/query/gates.h"
#include "src/render/display.h"

#include <jansson.h>

// The display limits the groups, and not the files.
json_t *ch_json_collection(const struct ch_display *display,
                           const struct ch_collection *collection);

// The text of index.json, which has every group.
void ch_json_collection_index(const struct ch_display *display,
                              const struct ch_collection *collection, const struct ch_gates *gates,
                              struct ch_text *out);
