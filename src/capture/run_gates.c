// The workers leave only files, so each snapshot is read again here, one or two at a time.
#include "src/capture/run_gates.h"

#include "base/user_error.h"
#include "formats/snapshot.h"
#include "src/capture/run_worker.h"

#include <string.h>

enum {
	SHOWN_LEAKS = 10
};

// The leaks of all the processes that were seen to exit.
struct leak_sum {
	size_t processes;
	uint64_t leaked, undecided, live;
	const char *lack;
};

// NULL if there is none.
static struct ch_snapshot *load(const struct ch_log *log, const struct ch_event *event,
                                bool wants_graph)
{
	if (!event->is_saved)
		return NULL;
	CH_AUTO(ch_file) *file = NULL;
	struct ch_snapshot *snapshot = NULL;
	struct ch_error *error = ch_file_open(event->path, &file);
	error = error ?: ch_snapshot_read(file->bytes, file->size, wants_graph, &snapshot);
	if (error)
		ch_event_say_failure(log, event, ch_error_about(event->path, error));
	return snapshot;
}

static void add_leaks(const struct ch_log *log, const struct ch_event *event,
                      const struct ch_snapshot *snapshot, const struct ch_leaks *leaks,
                      struct leak_sum *sum)
{
	sum->processes++;
	const char *lack = snapshot ? ch_gate_lack(snapshot) : "a snapshot could not be taken";
	if (lack) {
		sum->lack = lack;
		return;
	}
	sum->leaked += leaks->total.bytes;
	sum->undecided += leaks->undecided.bytes;
	sum->live += ch_totals_of(snapshot).live.bytes;
	for (size_t i = 0; !log->is_quiet && i < CH_MIN(leaks->groups.count, SHOWN_LEAKS); i++) {
		const struct ch_leak *group = &leaks->groups.items[i];
		log->say("%s (pid %d) leaked %s in %s: %s", event->program, event->pid,
		         ch_size_figure(group->total.bytes).text, ch_blocks_figure(group->total.count).text,
		         group->name);
	}
}

static void judge_leaks(struct ch_gates *gates, struct leak_sum sum)
{
	if (!sum.processes)
		sum.lack = "no process was seen to exit";
	// What is missing could only add to the leaks.
	struct ch_limit limit = gates->fail_over;
	bool is_over_anyway = !limit.is_percent && sum.leaked - sum.undecided > limit.bytes;
	ch_gates_judge_leaks(gates, is_over_anyway ? NULL : sum.lack, sum.leaked, sum.undecided,
	                     sum.live);
}

// A budget and --fail-over-used are for the last snapshot of each process, and growth counts from
// its first. False if this is not the last.
static bool judge_process(struct ch_gates *gates, const struct ch_run_result *result,
                          const struct ch_event *event, const struct ch_snapshot *snapshot,
                          const struct ch_leaks *leaks)
{
	const struct ch_event *first = event;
	CH_FOR_EACH (other, &result->events) {
		if (other->pid != event->pid || strcmp(other->program, event->program) != 0)
			continue;
		if (other > event)
			return false;
		first = other->is_saved && other < first ? other : first;
	}
	CH_AUTO(ch_snapshot) *before = first == event ? NULL : load(gates->log, first, false);
	CH_AUTO_FREE char *subject = ch_format("%s (pid %d)", event->program, event->pid);
	ch_gates_judge_used(gates, subject, snapshot);
	ch_gates_judge_budget(gates, subject, before, snapshot, leaks);
	return true;
}

void ch_run_judge(const struct ch_run_options *options, const struct ch_run_result *result)
{
	struct ch_gates *gates = options->gates;
	struct ch_log *log = options->log;
	struct leak_sum sum = {0};
	bool judges_processes = gates->budget.count || gates->fail_over_used.is_set, is_judged = false;
	CH_FOR_EACH (event, &result->events) {
		CH_AUTO(ch_snapshot) *snapshot = load(log, event, options->input->suppresses_stacks);
		log->is_partial |= !snapshot || ch_gate_lack(snapshot);
		for (size_t i = 0; snapshot && i < snapshot->warnings.count; i++) {
			const struct ch_warning *warning = &snapshot->warnings.items[i];
			ch_warn(&log->warnings, warning->code, "%s", warning->message);
		}
		options->on_event(options->context, event, snapshot);
		CH_AUTO(ch_leaks) *leaks =
		    snapshot ? ch_gates_find_leaks(gates, event->path, snapshot) : NULL;
		if (event->cause == CH_CAUSE_EXIT)
			add_leaks(log, event, snapshot, leaks, &sum);
		if (judges_processes)
			is_judged |= judge_process(gates, result, event, snapshot, leaks);
	}
	if (!is_judged) {
		ch_gates_judge_used(gates, NULL, NULL);
		ch_gates_judge_budget(gates, NULL, NULL, NULL, NULL);
	}
	ch_gates_warn_of_unused_suppressions(gates);
	judge_leaks(gates, sum);
}
