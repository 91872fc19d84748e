#include "src/render/text/collection.h"

#include "src/render/text/print.h"

#include <stdio.h>

enum {
	USUAL_ROWS = 20
};

void ch_print_collection(const struct ch_display *display, const struct ch_collection *collection)
{
	size_t shown = ch_display_rows(display, collection->groups.count, USUAL_ROWS);
	const size_t *counts = collection->counts;
	printf("dumps      %zu new, %zu done before, %zu unreadable\n", counts[CH_FILE_NEW],
	       counts[CH_FILE_DONE], counts[CH_FILE_FAILED]);
	if (counts[CH_FILE_SNAPSHOT])
		printf("snapshots  %zu more\n", counts[CH_FILE_SNAPSHOT]);
	ch_print(display, CH_BOLD, "crashes    %zu in %zu group%s\n", collection->crashes,
	         collection->groups.count, collection->groups.count == 1 ? "" : "s");
	if (shown)
		ch_print(display, CH_DIM, "\n%7s  %-16s  crash\n", "count", "signature");
	for (size_t i = 0; i < shown; i++) {
		const struct ch_crash_group *group = &collection->groups.items[i];
		const char *program = ch_base_name(group->members.items[0]->program);
		printf("%7zu  %-16s  %s: %s\n", group->members.count,
		       *group->signature.id ? group->signature.id : "?", *program ? program : "unknown",
		       group->signature.title);
	}
	if (shown < collection->groups.count)
		ch_print(display, CH_DIM, "%27s(%zu more)\n", "", collection->groups.count - shown);
}
