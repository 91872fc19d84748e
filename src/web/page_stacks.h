// The threads as the page shows them: grouped, folded, and of a bounded size.
#pragma once

#include "base/model/snapshot.h"

#include <jansson.h>

json_t *ch_page_stacks(const struct ch_snapshot *snapshot);
