#include "src/query/gates.h"

struct ch_error *ch_gates_read(struct ch_gates *gates, const ch_words *budgets,
                               const ch_words *suppressions)
{
	CH_FOR_EACH (path, budgets)
		CH_TRY(ch_budget_read(*path, &gates->budget));
	CH_FOR_EACH (path, suppressions)
		CH_TRY(ch_suppressions_read(*path, &gates->suppressions));
	gates->has_suppression_files = suppressions->count;
	return NULL;
}

void ch_gates_release(struct ch_gates *gates)
{
	ch_budget_release(&gates->budget);
	ch_suppressions_release(&gates->suppressions);
	CH_FOR_EACH (gate, &gates->list)
		free(gate->name);
	CH_ARRAY_RELEASE(&gates->list);
}

bool ch_gates_are_set(const struct ch_gates *gates)
{
	return gates->budget.count || gates->fail_over.is_set || gates->fail_over_used.is_set;
}

bool ch_gates_have_tripped(const struct ch_gates *gates)
{
	CH_FOR_EACH (gate, &gates->list) {
		if (gate->outcome == CH_FAILED)
			return true;
	}
	return false;
}

static enum ch_outcome outcome_of(struct ch_verdict verdict)
{
	if (verdict.lack)
		return CH_UNJUDGED;
	return verdict.bytes > verdict.limit ? CH_FAILED : CH_PASSED;
}

void ch_gates_judge_budget(struct ch_gates *gates, const char *subject,
                           const struct ch_snapshot *before, const struct ch_snapshot *after,
                           const struct ch_leaks *leaks)
{
	if (!gates->budget.count)
		return;
	CH_AUTO(ch_budget_input) *first = before ? ch_budget_input_create(before, NULL) : NULL;
	CH_AUTO(ch_budget_input) *last = after ? ch_budget_input_create(after, leaks) : NULL;
	CH_FOR_EACH (rule, &gates->budget) {
		struct ch_verdict verdict = last ? ch_rule_judge(rule, first, last)
		                                 : (struct ch_verdict){.lack = "there is no snapshot"};
		const char *where = subject ? subject : "", *colon = subject ? ": " : "";
		CH_PUSH(&gates->list,
		        (struct ch_gate){.name = ch_format("%s%s%s", where, colon, rule->text),
		                         .measure = rule->measure,
		                         .is_from_budget = true,
		                         .verdict = verdict,
		                         .outcome = outcome_of(verdict)});
		if (!verdict.matches_nothing)
			continue;
		CH_AUTO_FREE char *message =
		    ch_format("line %u: `%s` matches nothing%s%s", rule->line,
		              rule->type ? rule->type : rule->owner, subject ? " in " : "", where);
		ch_log_warn(gates->log, rule->path, CH_WARNING_UNUSED_BUDGET, message);
	}
}

// A percentage is one of `whole`.
static void judge_fail_over(struct ch_gates *gates, const char *lack, enum ch_measure measure,
                            uint64_t bytes, uint64_t whole)
{
	if (!gates->fail_over.is_set)
		return;
	struct ch_verdict verdict = {
	    .lack = lack, .bytes = bytes, .limit = ch_limit_bytes(gates->fail_over, whole)};
	CH_PUSH(&gates->list, (struct ch_gate){.name = ch_strdup("--fail-over"),
	                                       .measure = measure,
	                                       .verdict = verdict,
	                                       .outcome = outcome_of(verdict)});
}

static void add_used_gate(struct ch_gates *gates, const char *subject, enum ch_measure measure,
                          struct ch_verdict verdict)
{
	CH_PUSH(&gates->list, (struct ch_gate){.name = ch_format("%s%s--fail-over-used", subject ?: "",
	                                                         subject ? ": " : ""),
	                                       .measure = measure,
	                                       .verdict = verdict,
	                                       .outcome = outcome_of(verdict)});
}

void ch_gates_judge_used(struct ch_gates *gates, const char *subject,
                         const struct ch_snapshot *snapshot)
{
	if (gates->fail_over_used.is_set)
		add_used_gate(gates, subject, CH_MEASURE_USED,
		              snapshot ? ch_judge_used(gates->fail_over_used, NULL, snapshot)
		                       : (struct ch_verdict){.lack = "there is no snapshot"});
}

// `gate` is --fail-over.
static void tell_of_unseen_growth(const struct ch_gates *gates, const struct ch_diff *diff,
                                  struct ch_gate *gate)
{
	bool has_suspect = false;
	CH_FOR_EACH (suspect, &diff->suspects)
		has_suspect |= suspect->kind != CH_SUSPECT_HEAP;
	if (!has_suspect || diff->outside <= diff->growth / 2)
		return;
	gate->unseen = diff->outside;
	CH_AUTO_FREE char *message =
	    ch_format("most of the growth, %s, lies outside the live heap, and --fail-over does not "
	              "count it; --fail-over-used does",
	              ch_size_figure(diff->outside).text);
	ch_log_warn(gates->log, NULL, CH_WARNING_GROWTH_OUTSIDE_HEAP, message);
}

void ch_gates_judge_growth(struct ch_gates *gates, const struct ch_diff *diff,
                           const struct ch_snapshot *const *snapshots)
{
	const char *lack = NULL;
	for (size_t i = 0; !lack && i < diff->count; i++)
		lack = ch_total_gate_lack(snapshots[i]);
	int64_t in_flight = (int64_t)ch_totals_of(snapshots[diff->count - 1]).in_flight.bytes;
	judge_fail_over(gates, lack, CH_MEASURE_GROWTH, CH_MAX(diff->live.delta.bytes - in_flight, 0),
	                diff->live.before.bytes);
	if (gates->fail_over.is_set)
		tell_of_unseen_growth(gates, diff, &gates->list.items[gates->list.count - 1]);
	if (gates->fail_over_used.is_set)
		add_used_gate(
		    gates, NULL, CH_MEASURE_USED_GROWTH,
		    ch_judge_used(gates->fail_over_used, snapshots[0], snapshots[diff->count - 1]));
	ch_gates_judge_budget(gates, NULL, snapshots[0], snapshots[diff->count - 1], NULL);
}

void ch_gates_judge_leaks(struct ch_gates *gates, const char *lack, uint64_t leaked,
                          uint64_t undecided, uint64_t live)
{
	uint64_t limit = ch_limit_bytes(gates->fail_over, live);
	if (!lack && leaked > limit && leaked - undecided <= limit)
		lack = CH_LACK_UNDECIDED;
	judge_fail_over(gates, lack, CH_MEASURE_LEAKED, leaked, live);
}

struct ch_leaks *ch_gates_find_leaks(struct ch_gates *gates, const char *source,
                                     const struct ch_snapshot *snapshot)
{
	struct ch_leaks *leaks = ch_leaks_create(snapshot, &gates->suppressions);
	bool has_verdict = ch_totals_of(snapshot).has_verdict;
	gates->has_seen_leaks |= has_verdict;
	gates->has_seen_sites |= has_verdict && snapshot->sites.is_known;
	if (!leaks->undecided.count)
		return leaks;
	CH_AUTO_FREE char *message = ch_format(
	    "%s in %s count as leaked, but a `leak:` line may cover them; %s",
	    ch_size_figure(leaks->undecided.bytes).text, ch_blocks_figure(leaks->undecided.count).text,
	    snapshot->sites.sampling_period
	        ? "stacks were only sampled, so record them all with `coreheap run --sites`"
	        : "this snapshot does not tell which block holds which, so use the dump, or a snapshot "
	          "made with --graph");
	ch_log_warn(gates->log, source, CH_WARNING_INEXACT_SUPPRESSION, message);
	return leaks;
}

void ch_gates_warn_of_unused_suppressions(struct ch_gates *gates)
{
	CH_FOR_EACH (suppression, &gates->suppressions) {
		if (suppression->is_used || !gates->has_seen_leaks)
			continue;
		CH_AUTO_FREE char *message =
		    ch_format("line %u: `%s` matches no leak%s", suppression->line, suppression->pattern,
		              suppression->stack.text && !gates->has_seen_sites
		                  ? "; it can match a function, source file or library only where sites "
		                    "are recorded, as by `coreheap run --sites`"
		                  : "");
		ch_log_warn(gates->log, suppression->path, CH_WARNING_UNUSED_SUPPRESSION, message);
	}
}
