#include "src/render/ci/results.h"

#include "src/render/ci/details.h"
#include "src/render/wording.h"

#include <string.h>

enum {
	SHOWN_LEAKS = 20,
	SHOWN_FILES = 10
};

void ch_cases_add_gate(ch_cases *cases, const struct ch_gate *gate)
{
	CH_AUTO_FREE char *message = ch_gate_message(gate);
	ch_cases_add(cases, "gate", gate->outcome, gate->name, message, NULL);
}

// It is named by the program and the crash's signature. `note` comes first, unless it is NULL.
static void add_crash(ch_cases *cases, const struct ch_snapshot *snapshot, const char *note)
{
	struct ch_signature signature = ch_signature_of(snapshot);
	const char *program = ch_base_name(ch_snapshot_text(snapshot, snapshot->program));
	CH_AUTO_FREE char *name =
	    ch_format("%s%s%s", *program ? program : "unknown", *signature.id ? " " : "", signature.id);
	CH_AUTO_TEXT details = {0};
	if (note)
		ch_text_format(&details, "%s\n\n", note);
	ch_details_add_stack(&details, snapshot);
	ch_text_add(&details, "\n");
	ch_details_add_heap(&details, snapshot);
	ch_cases_add(cases, "crash", CH_FAILED, name, signature.title, ch_text_string(&details));
	free(signature.title);
}

void ch_cases_add_heap(ch_cases *cases, const char *name, const struct ch_snapshot *snapshot)
{
	struct ch_totals totals = ch_totals_of(snapshot);
	CH_AUTO_FREE char *message = ch_format("%s live", ch_size_figure(totals.live.bytes).text);
	CH_AUTO_TEXT details = {0};
	ch_details_add_heap(&details, snapshot);
	ch_cases_add(cases, "heap", CH_PASSED, name, totals.has_heap ? message : "no heap",
	             ch_text_string(&details));
}

void ch_cases_add_snapshot(ch_cases *cases, const struct ch_snapshot *snapshot)
{
	if (ch_is_crash(snapshot))
		add_crash(cases, snapshot, NULL);
	else
		ch_cases_add_heap(cases, "live", snapshot);
}

void ch_cases_add_leaks(ch_cases *cases, const struct ch_leak_report *report)
{
	const struct ch_leaks *leaks = report->leaks;
	CH_AUTO_TEXT details = {0};
	if (leaks->groups.count)
		ch_text_format(&details, "%10s %11s  group\n", "bytes", "blocks");
	for (size_t i = 0; i < CH_MIN(leaks->groups.count, SHOWN_LEAKS); i++) {
		const struct ch_leak *group = &leaks->groups.items[i];
		ch_details_add_row(&details, group->name, ch_mixed(group->total, group->pooled.count));
	}
	CH_AUTO_FREE char *message = ch_format("%s in %s", ch_size_figure(leaks->total.bytes).text,
	                                       ch_blocks_figure(leaks->total.count).text);
	ch_cases_add(cases, "heap", CH_PASSED, "leaks",
	             report->totals.has_verdict ? message : "unknown", ch_text_string(&details));
}

static void add_path(struct ch_text *text, const char *label, const char *path)
{
	ch_text_add(text, label);
	ch_text_add_safe(text, path, strlen(path));
}

static void add_crash_group(ch_cases *cases, const struct ch_crash_group *group)
{
	CH_AUTO_TEXT note = {0};
	size_t count = group->members.count;
	ch_text_format(&note, "crashes    %zu", count);
	for (size_t i = 0; i < CH_MIN(count, SHOWN_FILES); i++) {
		const struct ch_collected_file *file = group->members.items[i];
		add_path(&note, "\n  ", file->path);
		if (file->status != CH_FILE_SNAPSHOT)
			add_path(&note, "  saved as ", ch_base_name(file->snapshot_path));
	}
	if (count > SHOWN_FILES)
		ch_text_format(&note, "\n  (%zu more)", count - SHOWN_FILES);
	add_crash(cases, group->snapshot, ch_text_string(&note));
}

void ch_cases_add_file(ch_cases *cases, const struct ch_collected_file *file,
                       const struct ch_snapshot *snapshot)
{
	if (snapshot)
		ch_cases_add_heap(cases, file->path, snapshot);
	else
		ch_cases_add(cases, "input", CH_UNJUDGED, file->path, file->problem, NULL);
}

void ch_cases_add_collection(ch_cases *cases, const struct ch_collection *collection)
{
	CH_FOR_EACH (group, &collection->groups)
		add_crash_group(cases, group);
	// Some services take a report with no cases for a fault.
	if (!cases->count)
		ch_cases_add(cases, "crash", CH_PASSED, "none", "no dump was found", NULL);
}

void ch_cases_add_event(ch_cases *cases, const struct ch_event *event,
                        const struct ch_snapshot *snapshot)
{
	CH_AUTO_FREE char *headline = ch_event_headline(event);
	CH_AUTO_FREE char *note = ch_format("saved as %s", ch_base_name(event->path));
	bool is_crash = event->cause == CH_CAUSE_CRASH;
	if (is_crash && snapshot) {
		add_crash(cases, snapshot, note);
	} else if (is_crash || event->cause == CH_CAUSE_TIMEOUT) {
		CH_AUTO_TEXT details = {0};
		if (snapshot) {
			ch_details_add_stack(&details, snapshot);
			ch_details_add_heap(&details, snapshot);
		}
		ch_cases_add(cases, "crash", CH_FAILED, headline, snapshot ? note : "no snapshot",
		             ch_text_string(&details));
	} else if (snapshot) {
		ch_cases_add_heap(cases, ch_base_name(event->path), snapshot);
	}
}
