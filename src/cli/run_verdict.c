// The workers leave only files, so each snapshot is read again here, one or two at a time.
#include "src/cli/run_verdict.h"

#include "formats/snapshot.h"

#include <unistd.h>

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
static struct ch_snapshot *load(const struct ch_shot *shot, bool wants_graph)
{
	if (!shot->is_saved)
		return NULL;
	CH_AUTO(ch_file) *file = NULL;
	struct ch_snapshot *snapshot = NULL;
	struct ch_error *error = ch_file_open(shot->path, &file);
	error = error ?: ch_snapshot_read(file->bytes, file->size, wants_graph, &snapshot);
	if (error)
		ch_shot_lament(shot, ch_error_about(shot->path, error));
	return snapshot;
}

static void add_case(struct ch_ci *ci, const struct ch_shot *shot,
                     const struct ch_snapshot *snapshot)
{
	CH_AUTO_FREE char *headline = ch_shot_headline(shot);
	CH_AUTO_FREE char *note = ch_format("saved as %s", ch_base_name(shot->path));
	bool is_crash = shot->cause == CH_HOLD_CRASH;
	if (is_crash && snapshot) {
		ch_ci_add_crash(ci, snapshot, note);
	} else if (is_crash || shot->cause == CH_HOLD_TIMEOUT) {
		CH_AUTO_TEXT details = {0};
		if (snapshot) {
			ch_details_add_stack(&details, snapshot);
			ch_details_add_heap(&details, snapshot);
		}
		ch_cases_add(&ci->cases, "crash", CH_FAILED, headline, snapshot ? note : "no snapshot",
		             ch_text_string(&details));
	} else if (snapshot) {
		ch_ci_add_heap(ci, ch_base_name(shot->path), snapshot);
	}
}

static void add_leaks(const struct ch_cli *cli, const struct ch_shot *shot,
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
	for (size_t i = 0; !cli->options.quiet && i < CH_MIN(leaks->groups.count, SHOWN_LEAKS); i++) {
		const struct ch_leak *group = &leaks->groups.items[i];
		ch_cli_say("%s (pid %d) leaked %s in %s: %s", shot->program, shot->pid,
		           ch_size_figure(group->total.bytes).text,
		           ch_blocks_figure(group->total.count).text, group->name);
	}
}

static void judge_leaks(struct ch_ci *ci, struct leak_sum sum)
{
	if (!sum.processes)
		sum.lack = "no process was seen to exit";
	// What is missing could only add to the leaks.
	struct ch_limit limit = ci->cli->options.fail_over;
	bool is_over_anyway = !limit.is_percent && sum.leaked - sum.undecided > limit.bytes;
	ch_ci_fail_over_leaks(ci, is_over_anyway ? NULL : sum.lack, sum.leaked, sum.undecided,
	                      sum.live);
}

// A budget is for the last snapshot of each process, and growth counts from its first. False if
// this is not the last.
static bool judge_budget(const struct ch_shots *shots, const struct ch_shot *shot,
                         const struct ch_snapshot *snapshot, struct ch_ci *ci)
{
	const struct ch_shot *first = shot;
	CH_FOR_EACH (other, &shots->list) {
		if (other->pid != shot->pid || strcmp(other->program, shot->program) != 0)
			continue;
		if (other > shot)
			return false;
		first = other->is_saved && other < first ? other : first;
	}
	CH_AUTO(ch_snapshot) *before = first == shot ? NULL : load(first, false);
	CH_AUTO_FREE char *subject = ch_format("%s (pid %d)", shot->program, shot->pid);
	ch_ci_judge(ci, subject, before, snapshot);
	return true;
}

void ch_shots_judge(const struct ch_shots *shots, struct ch_ci *ci)
{
	struct ch_cli *cli = shots->cli;
	struct leak_sum sum = {0};
	bool is_judged = !ci->budget.count;
	CH_FOR_EACH (shot, &shots->list) {
		CH_AUTO(ch_snapshot) *snapshot = load(shot, shots->input->suppresses_stacks);
		cli->partial |= !snapshot || ch_gate_lack(snapshot);
		for (size_t i = 0; snapshot && i < snapshot->warnings.count; i++) {
			const struct ch_warning *warning = &snapshot->warnings.items[i];
			ch_warn(&cli->warnings, warning->code, "%s", warning->message);
		}
		add_case(ci, shot, snapshot);
		CH_AUTO(ch_leaks) *leaks = snapshot ? ch_ci_find_leaks(ci, shot->path, snapshot) : NULL;
		if (shot->cause == CH_HOLD_EXIT)
			add_leaks(cli, shot, snapshot, leaks, &sum);
		ci->leaks = leaks;
		if (ci->budget.count)
			is_judged |= judge_budget(shots, shot, snapshot, ci);
		ci->leaks = NULL;
	}
	if (!is_judged)
		ch_ci_judge(ci, NULL, NULL, NULL);
	ch_ci_warn_of_unused_suppressions(ci);
	judge_leaks(ci, sum);
}

json_t *ch_json_shots(const struct ch_shots *shots)
{
	json_t *rows = json_array();
	CH_FOR_EACH (shot, &shots->list) {
		bool has_core = shot->core_path && access(shot->core_path, F_OK) == 0;
		json_array_append_new(
		    rows, json_pack("{ss so si so so so}", "cause", ch_shot_causes[shot->cause], "program",
		                    ch_json_text(shot->program), "pid", shot->pid, "signal",
		                    shot->signal ? json_integer(shot->signal) : json_null(), "output",
		                    ch_json_text(shot->is_saved ? shot->path : NULL), "core",
		                    ch_json_text(has_core ? shot->core_path : NULL)));
	}
	return rows;
}
