// The gates of a command: the rules of its budgets, --fail-over and --fail-over-used.
#pragma once

#include "base/log.h"
#include "base/words.h"
#include "src/query/budget.h"
#include "src/query/diff.h"

#define CH_WARNING_GROWTH_OUTSIDE_HEAP "growth-outside-heap"

enum ch_outcome {
	CH_PASSED,
	CH_FAILED,   // a crash, or a gate that tripped
	CH_UNJUDGED, // a gate that lacks the data, or an input that cannot be read
	CH_OUTCOME_COUNT,
};

struct ch_gate {
	char *name;
	enum ch_measure measure;
	bool is_from_budget;
	struct ch_verdict verdict;
	enum ch_outcome outcome;
	uint64_t unseen; // growth outside the live heap, if that is most and the gate does not count it
};

// Set `log` and the limits, and leave the rest zero. It keeps no snapshot.
struct ch_gates {
	struct ch_log *log; // for rules and suppressions that match nothing
	struct ch_limit fail_over, fail_over_used;
	ch_budget budget;
	ch_suppressions suppressions;
	bool has_suppression_files;
	bool has_seen_leaks;           // in any snapshot with a leak verdict
	bool has_seen_sites;           // in any of those
	CH_ARRAY(struct ch_gate) list; // those judged so far, in order
};

struct ch_error *ch_gates_read(struct ch_gates *gates, const ch_words *budgets,
                               const ch_words *suppressions);
void ch_gates_release(struct ch_gates *gates);

// Whether there is a budget or a limit.
bool ch_gates_are_set(const struct ch_gates *gates);

bool ch_gates_have_tripped(const struct ch_gates *gates);

// Adds a gate for each rule of the budgets. `subject` tells several snapshots apart. `leaks` are
// those of `after`, and say what is suppressed. Any of the four may be NULL: `after` is, when the
// snapshot to judge could not be had.
void ch_gates_judge_budget(struct ch_gates *gates, const char *subject,
                           const struct ch_snapshot *before, const struct ch_snapshot *after,
                           const struct ch_leaks *leaks);

// Judges --fail-over-used on one snapshot, which is NULL if it could not be had. `subject` tells
// several apart, or is NULL.
void ch_gates_judge_used(struct ch_gates *gates, const char *subject,
                         const struct ch_snapshot *snapshot);

// Judges both limits and the budgets on the snapshots that the diff was made of.
void ch_gates_judge_growth(struct ch_gates *gates, const struct ch_diff *diff,
                           const struct ch_snapshot *const *snapshots);

// Judges --fail-over on leaked bytes, of which `undecided` may be suppressed after all. `lack` says
// why it cannot be judged, or is NULL.
void ch_gates_judge_leaks(struct ch_gates *gates, const char *lack, uint64_t leaked,
                          uint64_t undecided, uint64_t live);

// The snapshot's leaks less those that are suppressed, with a warning about `source` (or NULL) if
// the snapshot does not tell which those are.
struct ch_leaks *ch_gates_find_leaks(struct ch_gates *gates, const char *source,
                                     const struct ch_snapshot *snapshot);

// Call it after the last ch_gates_find_leaks.
void ch_gates_warn_of_unused_suppressions(struct ch_gates *gates);
