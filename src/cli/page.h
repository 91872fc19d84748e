// What `report` and `serve` share.
#pragma once

#include "base/model/snapshot.h"
#include "src/cli/cli.h"

#include <jansson.h>

// The data of the page, from the snapshots of the one or two operands.
struct ch_error *ch_cli_page_data(struct ch_cli *cli, const struct ch_snapshot *const *snapshots,
                                  json_t **ret);
