// The case of a CI report that stands for each kind of result. None keeps its argument.
#pragma once

#include "src/query/collection.h"
#include "src/query/events.h"
#include "src/query/leak_report.h"
#include "src/render/ci/cases.h"

void ch_cases_add_gate(ch_cases *cases, const struct ch_gate *gate);

// A passed case with the heap's summary.
void ch_cases_add_heap(ch_cases *cases, const char *name, const struct ch_snapshot *snapshot);

// A failed case if the process crashed, and otherwise its heap.
void ch_cases_add_snapshot(ch_cases *cases, const struct ch_snapshot *snapshot);

void ch_cases_add_leaks(ch_cases *cases, const struct ch_leak_report *report);
void ch_cases_add_diff(ch_cases *cases, const struct ch_diff *diff, const ch_warnings *warnings);
void ch_cases_add_crash_group(ch_cases *cases, const struct ch_crash_group *group);

// `snapshot` is NULL if it could not be taken.
void ch_cases_add_event(ch_cases *cases, const struct ch_event *event,
                        const struct ch_snapshot *snapshot);
