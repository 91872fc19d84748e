// The JSON of commands, for those that show the same results in another form.
#pragma once

#include "src/analysis/inspect.h"
#include "src/cli/json.h"
#include "src/query/diff.h"
#include "src/query/leaks.h"

// All that `info` prints.
json_t *ch_json_info(const struct ch_cli *cli, const struct ch_snapshot *snapshot);
// All that `diff` prints for two inputs.
json_t *ch_json_diff(const struct ch_cli *cli, const struct ch_diff *diff, enum ch_key key);
// A row of `top`.
json_t *ch_json_group(const struct ch_snapshot *snapshot, const struct ch_group *group,
                      enum ch_key key);
// A row of `leaks`.
json_t *ch_json_leak(const struct ch_leak *group);
// The snapshot must record it.
json_t *ch_json_fragmentation(const struct ch_cli *cli, const struct ch_snapshot *snapshot);
// The `fields` of `show`.
json_t *ch_json_fields(const struct ch_snapshot *snapshot, const struct ch_inspection *inspection);
// The `steps` of `why`, from a root to the block.
json_t *ch_json_steps(const struct ch_snapshot *snapshot, ch_block block);
