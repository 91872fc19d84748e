#include "src/render/text/strings.h"

#include "base/units.h"
#include "src/query/totals.h"
#include "src/render/text/print.h"

#include <stdio.h>
#include <string.h>

enum {
	OWNERS_OF_TEXT = 3,
	OWNERS_OF_ALL = 10,
};

static void print_owners(const struct ch_display *display, const struct ch_snapshot *snapshot,
                         const ch_string_owners *owners, bool is_of_text)
{
	size_t shown = is_of_text && display->most_rows != SIZE_MAX
	                   ? CH_MIN(owners->count, OWNERS_OF_TEXT)
	                   : ch_display_rows(display, owners->count, OWNERS_OF_ALL);
	CH_AUTO_TEXT path = {0};
	for (size_t i = 0; i < shown; i++) {
		const struct ch_string_owner *owner = &owners->items[i];
		size_t taken =
		    printf("%10s  %10s  %s", is_of_text ? "" : ch_size_figure(owner->copies.bytes).text,
		           ch_count_figure(owner->copies.count).text, is_of_text ? "  " : "");
		ch_print_named(display, taken, ch_owner_name(snapshot, owner->row->owner, &path),
		               ch_row_type(snapshot, owner->row), "", 0);
	}
	if (shown < owners->count)
		ch_print(display, CH_DIM, "%*s(%s more)\n", is_of_text ? 26 : 24, "",
		         ch_count_figure(owners->count - shown).text);
}

void ch_print_strings(const struct ch_display *display, const struct ch_strings *strings)
{
	if (!ch_print_headline(display, strings->snapshot))
		return;
	ch_print_tally(display, CH_PLAIN, "strings", strings->all, "");
	CH_AUTO_FREE char *remark =
	    ch_format(", which repeat %s text%s", ch_count_figure(strings->duplicated).text,
	              strings->duplicated == 1 ? "" : "s");
	ch_print_tally(display, CH_BOLD, "wasted", strings->wasted, strings->duplicated ? remark : "");
	if (!strings->duplicated)
		return;
	ch_print(display, CH_DIM, "\n%10s  %10s  text, and its owners\n", "wasted", "copies");
	CH_FOR_EACH (row, &strings->rows) {
		printf("%10s  %10s  ", ch_size_figure(row->wasted).text,
		       ch_count_figure(row->copies.count).text);
		ch_print(display, CH_BOLD, "\"%s\"%s", row->text, row->is_cut ? "..." : "");
		if (strcmp(row->encoding, "utf-8") != 0)
			ch_print(display, CH_DIM, "  (%s)", row->encoding);
		putchar('\n');
		print_owners(display, strings->snapshot, &row->owners, true);
	}
	if (strings->rows.count < strings->duplicated)
		ch_print(display, CH_DIM, "%24s(%s more; -n 0 shows all)\n", "",
		         ch_count_figure(strings->duplicated - strings->rows.count).text);
	ch_print(display, CH_DIM, "\n%10s  %10s  owner\n", "wasted", "copies");
	print_owners(display, strings->snapshot, &strings->owners, false);
}
