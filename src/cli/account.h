// The account of a process's memory, as `info` shows it.
#pragma once

#include "src/cli/json.h"

void ch_print_account(const struct ch_cli *cli, const struct ch_snapshot *snapshot);
// Null when the snapshot has no account.
json_t *ch_json_account(const struct ch_snapshot *snapshot);
