#include "src/render/text/descriptions.h"

#include "src/render/text/print.h"

#include <stdio.h>

static void print_row(const struct ch_display *display, const struct ch_description_row *row)
{
	ch_print(display, *row->problem ? CH_YELLOW : CH_GREEN, "%-11s",
	         *row->problem ? "not applied" : "applied");
	printf("  %s", *row->type ? row->type : row->subject);
	ch_print(display, CH_DIM, "   (%s:%u%s)\n", row->file, row->line,
	         row->is_built_in ? ", built in" : "");
	if (*row->problem)
		printf("%11s    %s\n", "", row->problem);
}

void ch_print_descriptions(const struct ch_display *display,
                           const struct ch_description_report *report)
{
	size_t count = report->rows.count, shown = ch_display_limit(display, count);
	if (!count)
		puts("No description was tried on any type.");
	for (size_t i = 0; i < shown; i++)
		print_row(display, &report->rows.items[i]);
	if (shown < count)
		ch_print(display, CH_DIM, "(%zu more)\n", count - shown);
}
