// The result of `collect`, as text.
#pragma once

#include "src/query/collection.h"
#include "src/render/display.h"

void ch_print_collection(const struct ch_display *display, const struct ch_collection *collection);
