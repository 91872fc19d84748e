// The result of `descriptions`: which applied to the program's types, and why the others did not.
#pragma once

#include "src/engine/analysis.h"

// Its strings are safe to print, and empty where there is nothing to say.
struct ch_description_row {
	const char *file;
	unsigned line;
	const char *subject; // as the section's heading has it
	const char *type;    // that it was tried on
	const char *problem; // none if it applied
	bool is_built_in;
};

struct ch_description_report {
	CH_ARRAY(struct ch_description_row) rows; // the user's first
	struct ch_names names;
};

// The analysis must be of a dump.
struct ch_description_report *ch_description_report_create(struct ch_analysis *analysis);
void ch_description_report_destroy(struct ch_description_report *report);
CH_DEFINE_AUTO(ch_description_report)
