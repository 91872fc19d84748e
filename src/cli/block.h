// Single blocks and the pointers to them, as text and as JSON. The snapshot must have edges.
#pragma once

#include "src/cli/json.h"
#include "src/query/paths.h"

static inline const struct ch_row *ch_row_of(const struct ch_snapshot *snapshot, ch_block block)
{
	return &snapshot->rows.items[snapshot->row[block]];
}

// As a row of `list`; null for CH_NO_BLOCK.
json_t *ch_json_block(const struct ch_snapshot *snapshot, ch_block block);
// Sets `via` and `offset`, and returns the object.
json_t *ch_json_set_pointer(const struct ch_snapshot *snapshot, json_t *object, uint32_t edge);
json_t *ch_json_referrers(const struct ch_cli *cli, const struct ch_snapshot *snapshot,
                          const ch_edge_list *referrers);

// The frames that allocated the block, innermost first; null if that is not known.
json_t *ch_json_stack(const struct ch_snapshot *snapshot, ch_block block);

// "0x5581c0a012a0  Session, 96 B", with no end of line.
void ch_print_block(const struct ch_snapshot *snapshot, ch_block block);
// A line with the owner's path and declaration.
void ch_print_owner(const struct ch_cli *cli, const struct ch_snapshot *snapshot,
                    const char *prefix, uint32_t index);
// Prints nothing unless the recorder ran.
void ch_print_stack(const struct ch_cli *cli, const struct ch_snapshot *snapshot, ch_block block);
void ch_print_referrers(const struct ch_cli *cli, const struct ch_snapshot *snapshot,
                        const ch_edge_list *referrers);
