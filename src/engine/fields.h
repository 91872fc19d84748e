// An object's fields as text.
#pragma once

#include "src/engine/inspect.h"
#include "src/engine/type/typing.h"

// Fills the inspection's fields from the typed values in its extent; with none, from its words.
void ch_fields_list(struct ch_analysis *analysis, const struct ch_typed_value *values, size_t count,
                    struct ch_inspect_options options, struct ch_inspection *inspection);
