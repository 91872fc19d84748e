#include "src/render/text/piles.h"

#include "base/units.h"
#include "src/render/text/print.h"

#include <stdio.h>

enum {
	INDENT = 19
};

static void print_contents(const struct ch_display *display, const struct ch_pile *pile)
{
	size_t taken = printf("%*s", INDENT, "");
	if (pile->kind == CH_SUSPECT_HEAP)
		taken += printf("%s", ch_blocks_figure(pile->tally.count).text);
	else
		taken += printf("%s %s mapping%s", ch_count_figure(pile->tally.count).text,
		                pile->kind == CH_SUSPECT_SHARED ? "shared" : "anonymous",
		                pile->tally.count == 1 ? "" : "s");
	if (pile->confidence == CH_CONFIDENCE_GUESS)
		taken += printf(", whose owner is a guess");
	if (*pile->type) {
		taken += printf(", with %s in %s × ", ch_size_figure(pile->of_type.bytes).text,
		                ch_count_figure(pile->of_type.count).text);
		ch_print_name(display, CH_PLAIN, taken, pile->type);
	}
	putchar('\n');
}

void ch_print_piles(const struct ch_display *display, const struct ch_piles *piles)
{
	if (piles->list.count)
		ch_print(display, CH_BOLD, "\nMemory piles up in\n");
	CH_FOR_EACH (pile, &piles->list) {
		printf("%10s %6s  ", ch_size_figure(pile->tally.bytes).text,
		       ch_percent_figure(pile->tally.bytes, piles->whole).text);
		ch_print_named(display, INDENT, pile->name, "", pile->source.file, pile->source.line);
		print_contents(display, pile);
	}
}
