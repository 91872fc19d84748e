// What a programmer leaves out of the standard library's names.
#pragma once

#include "base/text.h"

#include <stdbool.h>
#include <stddef.h>

// A namespace inside std that only versions the library.
bool ch_std_is_inline_namespace(const char *name);
// How many of a template's arguments remain once the defaults at the end are dropped.
size_t ch_std_written_arguments(const char *bare_name, char *const *arguments, size_t count);
// "string" for std::basic_string, if `std::string` is its instance on char; or NULL.
const char *ch_std_char_alias(const char *bare_name);
// "iterator" or "const_iterator" for the classes behind std::list's; or NULL.
const char *ch_std_list_iterator(const char *bare_name);
// The name lies in a namespace of the standard library.
bool ch_std_owns(const char *bare_name);

// Replaces the 160 letters that `nlohmann::json` stands for.
void ch_std_use_alias(struct ch_text *name);
