// What a report for CI lists. All text may be hostile, and stays text in each form of the report.
#pragma once

#include "src/query/gates.h"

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
