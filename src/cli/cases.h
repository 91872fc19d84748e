// What a report for CI lists, and its two forms. All text may be hostile, and stays text in both.
#pragma once

#include "base/snapshot.h"

enum ch_outcome {
	CH_PASSED,
	CH_FAILED,   // a crash, or a gate that tripped
	CH_UNJUDGED, // a gate that lacks the data, or an input that cannot be read
	CH_OUTCOME_COUNT,
};

struct ch_case {
	const char *kind; // a constant: "crash", "gate", "heap" or "input"
	enum ch_outcome outcome;
	char *name, *message; // a line each, safe to print
	char *details;        // whole lines, each safe to print; or empty
};

typedef CH_ARRAY(struct ch_case) ch_cases;

// Copies the texts and makes them safe. `details` may be NULL.
void ch_cases_add(ch_cases *cases, const char *kind, enum ch_outcome outcome, const char *name,
                  const char *message, const char *details);
size_t ch_cases_count(const ch_cases *cases, enum ch_outcome outcome);
void ch_cases_release(ch_cases *cases);

// These add whole lines for a case's details: the stack of the first thread, and the heap's totals
// with its largest owners and types.
void ch_details_add_stack(struct ch_text *details, const struct ch_snapshot *snapshot);
void ch_details_add_heap(struct ch_text *details, const struct ch_snapshot *snapshot);
// Bytes, blocks and a name, in columns.
void ch_details_add_row(struct ch_text *details, const char *name, struct ch_tally tally);

void ch_cases_markdown(const ch_cases *cases, const char *title, struct ch_text *out);
void ch_cases_junit(const ch_cases *cases, const char *title, struct ch_text *out);
