// A list of strings that belong to someone else, such as the words of a command line.
#pragma once

#include "base/array.h"

typedef CH_ARRAY(const char *) ch_words;
