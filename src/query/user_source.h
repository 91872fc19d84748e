// Telling the user's own code from that of libraries, by where its files lie.
#pragma once

#include <stdbool.h>

// A header or source of the system, a compiler or a package manager, or one that is vendored.
bool ch_is_library_source(const char *path);
// A shared object in one of the system's folders.
bool ch_is_system_module(const char *path);
