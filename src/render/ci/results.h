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

// A collected file that is no crash. `snapshot` is NULL if it could not be read.
void ch_cases_add_file(ch_cases *cases, const struct ch_collected_file *file,
                       const struct ch_snapshot *snapshot);
// A case for each group of crashes, or a passed one if the report would otherwise be empty.
void ch_cases_add_collection(ch_cases *cases, const struct ch_collection *collection);

// `snapshot` is NULL if it could not be taken.
void ch_cases_add_event(ch_cases *cases, const struct ch_event *event,
                        const struct ch_snapshot *snapshot);
