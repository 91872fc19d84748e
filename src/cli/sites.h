// What the commands share when they group by allocation site.
#pragma once

#include "src/cli/cli.h"
#include "src/query/groups.h"

#include <jansson.h>

struct ch_site_view ch_cli_site_view(const struct ch_cli *cli);

// `*key` is the command's default, and becomes the key to group by: --by if that was given, or the
// site for a profile or an option about sites. An error unless every input can answer it. The
// snapshots are those of the first operands.
struct ch_error *ch_cli_choose_key(const struct ch_cli *cli, struct ch_snapshot *const *snapshots,
                                   size_t count, enum ch_key *key);

// The lines under the headline that say what the figures of sites are.
void ch_print_site_basis(const struct ch_cli *cli, const struct ch_snapshot *snapshot);
// The same as `by`, `measure`, `sampling_period` and `allocated`.
void ch_json_set_site_basis(const struct ch_cli *cli, const struct ch_snapshot *snapshot,
                            json_t *result);

// The table of `top --by site`, with at most `usual` rows unless -n says otherwise.
void ch_print_sites(const struct ch_cli *cli, const struct ch_snapshot *snapshot, size_t usual);
json_t *ch_json_sites(const struct ch_cli *cli, const struct ch_snapshot *snapshot);
