// The value that a path such as "config.hosts[2].name" leads to.
#pragma once

#include "src/engine/value/reader.h"

// Pointers, smart pointers and optionals on the way are followed. False if the path is not one of
// this value's, or a pointer on it is null.
bool ch_path_follow(struct ch_reader *reader, const char *path, struct ch_lvalue *value);
