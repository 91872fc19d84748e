// What the web page shows, for `report` and `serve`.
#pragma once

#include "src/cli/json.h"

// The snapshots are those of the operands, and `old` is NULL if there is one. It holds no memory
// contents.
struct ch_error *ch_page_data(struct ch_cli *cli, struct ch_snapshot *old,
                              struct ch_snapshot *snapshot, json_t **ret);
