// How sure each owner of a snapshot is, why, and which stripped library its blocks seem to be of.
#pragma once

#include "src/engine/own/ownership.h"

// `owner_of_node` is 0 for a node that has no owner in the snapshot.
void ch_weigh_owners(const struct ch_ownership *ownership, const uint32_t *owner_of_node,
                     struct ch_snapshot *snapshot);
