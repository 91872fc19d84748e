// Which keys of a [type] section go together.
#pragma once

#include "src/engine/describe/descriptions.h"

// The setting that gives the section its shape, such as `buffer`; or NULL.
const struct ch_setting *ch_shape_setting(const struct ch_section *section);

// What the section lacks or cannot use, for the caller to free, and on which line; or NULL.
char *ch_shape_keys_check(const struct ch_section *section, unsigned *line);
