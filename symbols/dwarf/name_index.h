// What a module's .gdb_index or .debug_names says that it lacks. A process has many libraries that
// nothing in its heap leads to, and a search by name need not read those.
//
// No more is taken from an index. It has one unit for a name where several may differ, and lists no
// members, no sizes, and no types that are only declared or that are local to a function.
#pragma once

#include "symbols/files/image.h"

// These are false for a module that has been outlined, or has no index that covers all its units.

// The module defines no type or typedef of this qualified name, which has no template arguments.
bool ch_name_index_lacks(struct ch_image *image, const char *name);
// None of its units is C++.
bool ch_name_index_lacks_cxx(struct ch_image *image);
