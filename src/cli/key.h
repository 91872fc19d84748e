// The options that choose how blocks are grouped.
#pragma once

#include "src/cli/cli.h"
#include "src/query/groups.h"

struct ch_site_view ch_cli_site_view(const struct ch_cli *cli);

// `*key` is the command's default, and becomes the key to group by: --by if that was given, or the
// site for a profile or an option about sites. An error unless every input can answer it. The
// snapshots are those of the first operands.
struct ch_error *ch_cli_choose_key(const struct ch_cli *cli,
                                   const struct ch_snapshot *const *snapshots, size_t count,
                                   enum ch_key *key);
