// Limits on the heap or on a part of it, and whether snapshots keep to them.
#pragma once

#include "base/error.h"
#include "base/units.h"
#include "src/query/measures.h"

#define CH_WARNING_UNUSED_BUDGET "unused-budget"

enum ch_measure {
	CH_MEASURE_LIVE,
	CH_MEASURE_LEAKED,
	CH_MEASURE_GROWTH,
	CH_MEASURE_USED, // of the whole process, and so is the next
	CH_MEASURE_USED_GROWTH,
	CH_MEASURE_COUNT,
};

// One line of a budget file: `[live|leaked|growth] [type GLOB|owner GLOB] <= LIMIT`, or
// `[growth] used <= LIMIT`.
struct ch_rule {
	enum ch_measure measure;
	char *type, *owner; // at most one; neither for the whole heap
	// A percentage is of the live heap, or for growth, of what the same blocks took before.
	struct ch_limit limit;
	char *text;       // the line
	const char *path; // of its file
	unsigned line;
};

typedef CH_ARRAY(struct ch_rule) ch_budget;

// Appends a file's rules, of which it must have one. The path must outlive them.
struct ch_error *ch_budget_read(const char *path, ch_budget *budget);
void ch_budget_release(ch_budget *budget);

struct ch_verdict {
	const char *lack; // why it cannot be judged, or NULL; if set, the rest is zero
	uint64_t bytes, limit;
	bool matches_nothing;
};

// Why a gate on leaks cannot judge when it is over its limit only by undecided blocks.
#define CH_LACK_UNDECIDED "the input does not tell which leaks are suppressed"

// A snapshot, with what every rule would otherwise work out anew.
struct ch_budget_input {
	const char *lack, *total_lack; // see ch_gate_lack and ch_total_gate_lack
	const struct ch_snapshot *snapshot;
	bool lacks_names;
	uint64_t live;
	struct ch_measures *measures;
};

// What `leaks` has suppressed does not count as leaked; it may be NULL. Both must outlive the
// result.
struct ch_budget_input *ch_budget_input_create(const struct ch_snapshot *snapshot,
                                               const struct ch_leaks *leaks);
void ch_budget_input_destroy(struct ch_budget_input *input);
CH_DEFINE_AUTO(ch_budget_input)

// Why no gate can judge the snapshot, or NULL.
const char *ch_gate_lack(const struct ch_snapshot *snapshot);
// The same for a gate on the whole live heap, which a heap profile can answer too.
const char *ch_total_gate_lack(const struct ch_snapshot *snapshot);
// Judges the used bytes of the whole process in `after`, or their growth unless `before` is NULL.
struct ch_verdict ch_judge_used(struct ch_limit limit, const struct ch_snapshot *before,
                                const struct ch_snapshot *after);
// Sizes are those of `after`. Without `before`, growth cannot be judged.
struct ch_verdict ch_rule_judge(const struct ch_rule *rule, const struct ch_budget_input *before,
                                const struct ch_budget_input *after);
