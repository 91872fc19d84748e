#include "src/query/leak_report.h"

struct ch_leak_report *ch_leak_report_create(const struct ch_snapshot *snapshot, enum ch_key key,
                                             struct ch_site_view sites, struct ch_gates *gates)
{
	struct ch_leaks *leaks = ch_gates_find_leaks(gates, NULL, snapshot);
	if (key == CH_KEY_SITE)
		ch_leaks_group_by_site(leaks, snapshot, sites);
	struct ch_totals totals = ch_totals_of(snapshot);
	ch_gates_warn_of_unused_suppressions(gates);
	ch_gates_judge_leaks(gates, ch_gate_lack(snapshot), leaks->total.bytes, leaks->undecided.bytes,
	                     totals.live.bytes);
	ch_gates_judge_used(gates, NULL, snapshot);
	ch_gates_judge_budget(gates, NULL, NULL, snapshot, leaks);

	struct ch_leak_report *report = CH_NEW(struct ch_leak_report);
	*report = (struct ch_leak_report){snapshot, totals, leaks,
	                                  gates->has_suppression_files ? &gates->suppressions : NULL};
	return report;
}

void ch_leak_report_destroy(struct ch_leak_report *report)
{
	if (!report)
		return;
	ch_leaks_destroy(report->leaks);
	free(report);
}
