// What --budget, --fail-over, --suppress, --markdown and --junit do, for every command that has
// them. Such a command has CI_OPTIONS in its row, and its ch_run_* function returns ch_ci_run(cli,
// work).
#pragma once

#include "src/cli/cases.h"
#include "src/cli/json.h"
#include "src/query/budget.h"

struct ch_ci {
	struct ch_cli *cli;
	ch_budget budget;
	ch_cases cases; // add any other kind with ch_cases_add
	json_t *gates;  // the verdicts so far
	ch_suppressions suppressions;
	bool has_seen_leaks,
	    has_seen_sites;           // any snapshot with a leak verdict; any of those with sites
	const struct ch_leaks *leaks; // of the snapshot that is being judged; NULL suppresses nothing
};

// Reads the budgets and suppressions, checks the reports' paths, calls `work`, and then writes the
// reports, with any error of `work` as a case. A gate that tripped sets cli->tripped. If none did
// and one could not judge, the result is an error. It prints only to standard error.
struct ch_error *ch_ci_run(struct ch_cli *cli,
                           struct ch_error *(*work)(struct ch_cli *cli, struct ch_ci *ci));

// None of these keeps a snapshot.

// A failed case with the first thread's stack and the heap summary, named by the program and the
// crash's signature. `note` is a line such as "saved as x.chs", or NULL.
void ch_ci_add_crash(struct ch_ci *ci, const struct ch_snapshot *snapshot, const char *note);
// A passed case with the heap summary.
void ch_ci_add_heap(struct ch_ci *ci, const char *name, const struct ch_snapshot *snapshot);
// Whichever of the two fits.
void ch_ci_add_snapshot(struct ch_ci *ci, const struct ch_snapshot *snapshot);
// A case for each rule of the budgets, if any. `subject` tells several snapshots apart, or is NULL.
// `before` may be NULL. So may `after`, when the snapshot that was to be judged could not be had.
void ch_ci_judge(struct ch_ci *ci, const char *subject, const struct ch_snapshot *before,
                 const struct ch_snapshot *after);
// A case for --fail-over, if it was given: "<what> <bytes> bytes". A percentage is one of `whole`.
// `lack` says why it cannot be judged, or is NULL.
void ch_ci_fail_over(struct ch_ci *ci, const char *lack, const char *what, uint64_t bytes,
                     uint64_t whole);

// The snapshot's leaks less those that are suppressed, with a warning about `source` (or NULL) if
// the snapshot does not tell which those are.
struct ch_leaks *ch_ci_find_leaks(struct ch_ci *ci, const char *source,
                                  const struct ch_snapshot *snapshot);
// After the last ch_ci_find_leaks.
void ch_ci_warn_of_unused_suppressions(struct ch_ci *ci);
// ch_ci_fail_over for leaks, of which `undecided` bytes may be suppressed after all.
void ch_ci_fail_over_leaks(struct ch_ci *ci, const char *lack, uint64_t leaked, uint64_t undecided,
                           uint64_t live);

// Gives a JSON result the key `gates`, if any was asked for, and returns it.
json_t *ch_ci_with_gates(const struct ch_ci *ci, json_t *result);
