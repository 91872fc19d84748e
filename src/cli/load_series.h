// Loading all the operands of a command that compares them, two dumps at a time where that helps.
#pragma once

#include "src/cli/load.h"

// As ch_load_up_to for each operand in turn, and with the same messages in the same order. The
// first and the last get up to `ends` of detail, if the first has it; the others only totals.
struct ch_error *ch_load_series(struct ch_cli *cli, enum ch_detail ends,
                                const struct ch_snapshot **snapshots);
