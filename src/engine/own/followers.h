// Most vertices have one edge, and follow its source.
#pragma once

#include "src/engine/own/ownership.h"
#include "src/engine/own/subgraph.h"

// Gives a class to every reached vertex outside the subgraph, whose members have theirs.
void ch_class_followers(struct ch_ownership *ownership, const struct ch_subgraph *contested);
