// Gives each block that has no type a class: what it has in common with others.
//
// The best evidence names it. That is the struct that alone fits its blocks, or else the symbol
// that one of their first words points to, or else their size and the library that such a word
// points into, or else their size alone.
#pragma once

#include "src/engine/type/scanner.h"

// Once every block has been scanned. It adds types to the graph, which have no readings.
void ch_classify_untyped(struct ch_scanner *scanner);
