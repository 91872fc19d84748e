// Opening the operands under the common options. Errors name the file. What is loaded belongs to
// `cli`, or to the `batch` that it is a line of, and lasts until that is released.
#pragma once

#include "src/capture/input.h"
#include "src/cli/cli.h"
#include "src/query/suppressions.h"

// What an analysis must be ready for, beyond the blocks.
struct ch_dump_needs {
	uint64_t address; // one that will be inspected, or 0
	bool any_address;
	bool strings;  // the blocks that hold them
	bool no_edges; // they are left out, which is faster
	bool damage;   // types and owners for damaged blocks
};

// An input with the common options, and nothing opened yet.
struct ch_input *ch_cli_create_input(const struct ch_cli *cli);

// The error of a command that cannot work from a heap profile.
struct ch_error *ch_load_refuse_profile(const struct ch_cli *cli, const char *path);

// Analyses a dump or reads a snapshot, and logs its warnings. A snapshot that lacks the detail is
// refused with advice.
struct ch_error *ch_load_snapshot(struct ch_cli *cli, const char *path, enum ch_detail detail,
                                  const struct ch_snapshot **ret);

// As ch_load_snapshot, with as much detail as the input has, up to `most`.
struct ch_error *ch_load_up_to(struct ch_cli *cli, const char *path, enum ch_detail most,
                               const struct ch_snapshot **ret);

// As ch_load_snapshot, with the edges if these suppressions need them and the input has them.
struct ch_error *ch_load_for_suppressions(struct ch_cli *cli, const char *path,
                                          const ch_suppressions *suppressions,
                                          const struct ch_snapshot **ret);

// The snapshot of a dump or a heap profile, fit to be saved. Refuses a snapshot file.
struct ch_error *ch_load_to_save(struct ch_cli *cli, const char *path, enum ch_detail detail,
                                 const struct ch_snapshot **ret);

// The whole analysis of a dump, with edges unless the needs say otherwise. Refuses any other input.
struct ch_error *ch_load_dump(struct ch_cli *cli, const char *path, struct ch_dump_needs needs,
                              struct ch_analysis **ret);

// A dump or a snapshot, with edges. Only for a dump does the analysis hold more than its snapshot.
struct ch_error *ch_load_graph(struct ch_cli *cli, const char *path, struct ch_analysis **ret);

// Any input, with all the detail that it has. Only for a dump does the analysis hold more than its
// snapshot; any address may then be inspected.
struct ch_error *ch_load_to_browse(struct ch_cli *cli, const char *operand,
                                   struct ch_analysis **ret);
