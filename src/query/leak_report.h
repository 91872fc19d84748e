// The result of `leaks`.
#pragma once

#include "src/query/gates.h"

struct ch_leak_report {
	const struct ch_snapshot *snapshot;
	struct ch_totals totals;
	struct ch_leaks *leaks;
	const ch_suppressions *suppressions; // with what each matched; NULL if no file was given
};

// Groups by type, or by site if that is the key, and judges the gates on what their suppressions
// leave. The snapshot and the gates must outlive the result.
struct ch_leak_report *ch_leak_report_create(const struct ch_snapshot *snapshot, enum ch_key key,
                                             struct ch_site_view sites, struct ch_gates *gates);

void ch_leak_report_destroy(struct ch_leak_report *report);
CH_DEFINE_AUTO(ch_leak_report)
