#include "src/render/text/find.h"

#include "base/units.h"
#include "src/query/totals.h"
#include "src/render/text/block.h"
#include "src/render/text/print.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void ch_print_find(const struct ch_display *display, const struct ch_find *find)
{
	const struct ch_snapshot *snapshot = find->snapshot;
	if (!ch_print_headline(display, snapshot))
		return;
	ch_print_tally(display, CH_BOLD, "matching", find->found, "");
	CH_FOR_EACH (match, &find->matches) {
		putchar('\n');
		ch_print_block(display, snapshot, match->block);
		uint64_t address = snapshot->live.address[match->block] + match->offset;
		printf(", at +%" PRIu64, address - ch_shown_extent(snapshot, match->block).start);
		if (match->encoding && strcmp(match->encoding, "utf-8") != 0)
			printf(" in %s", match->encoding);
		putchar('\n');
		if (match->context && *match->context)
			printf("  text   %s\n", match->context);
		ch_print_owner(display, snapshot, "  owner  ", ch_row_of(snapshot, match->block)->owner);
	}
	if (find->matches.count < find->found.count)
		ch_print(display, CH_DIM, "\n(%s more; -n 0 shows all)\n",
		         ch_count_figure(find->found.count - find->matches.count).text);
}
