#include "src/render/text/summary.h"

#include "base/units.h"
#include "src/query/memory.h"
#include "src/render/text/account.h"
#include "src/render/text/frag.h"
#include "src/render/text/piles.h"
#include "src/render/text/print.h"
#include "src/render/text/top.h"

#include <stdio.h>
#include <string.h>

enum {
	USUAL_ROWS = 5,
	SHOWN_HINTS = 3
};

static void print_process(const struct ch_snapshot *snapshot)
{
	const char *program = ch_snapshot_text(snapshot, snapshot->program);
	printf("process    %s", *program ? ch_base_name(program) : "unknown");
	if (snapshot->pid)
		printf(", pid %u", snapshot->pid);
	if (snapshot->signal)
		printf(", signal %u (%s)", snapshot->signal, strsignal(snapshot->signal));
	printf(", %zu thread%s", snapshot->threads.count, snapshot->threads.count == 1 ? "" : "s");
	CH_FOR_EACH (allocator, &snapshot->allocators)
		printf(", %s", ch_snapshot_text(snapshot, allocator->name));
	putchar('\n');
}

static void print_totals(const struct ch_display *display, const struct ch_snapshot *snapshot)
{
	struct ch_totals totals = ch_totals_of(snapshot);
	CH_AUTO_TEXT kept = {0};
	if (snapshot->account.used_basis && totals.free.bytes)
		ch_text_format(&kept, ", of which the allocator keeps %s in memory",
		               ch_size_figure(ch_used_free_bytes(&snapshot->account)).text);
	ch_print_tally(display, CH_PLAIN, "free", totals.free, ch_text_string(&kept));
	ch_print_fragmentation_hint(snapshot);
	ch_print_leaked(display, totals.has_verdict, totals.leaked);
	ch_print_leaked_objects(display, totals.pooled_leaked);
	if (totals.waste)
		printf("waste      %s of unused capacity\n", ch_size_figure(totals.waste).text);
}

// The warnings went to standard error, which a ticket or a log often lacks.
static void print_warning_codes(const struct ch_display *display)
{
	struct ch_names codes = {0};
	CH_FOR_EACH (warning, &display->log->warnings)
		ch_names_add(&codes, warning->code);
	CH_FOR_EACH (code, &codes.strings)
		ch_print(display, CH_YELLOW, "%s%s", code == codes.strings.items ? "warnings   " : ", ",
		         *code);
	if (codes.strings.count)
		putchar('\n');
	ch_names_release(&codes);
}

static void print_suggested_hints(const struct ch_display *display,
                                  const struct ch_snapshot *snapshot)
{
	if (snapshot->hint_wishes.count)
		puts("\nTo type more, put the real types in these lines and pass them as --hints FILE:");
	for (size_t i = 0; i < CH_MIN(snapshot->hint_wishes.count, SHOWN_HINTS); i++) {
		const struct ch_hint_wish *wish = &snapshot->hint_wishes.items[i];
		printf("  %s = TYPE *", ch_snapshot_text(snapshot, wish->member));
		ch_print(display, CH_DIM, "   # %s in %s\n", ch_size_figure(wish->untyped.bytes).text,
		         ch_blocks_figure(wish->untyped.count).text);
	}
}

void ch_print_summary(const struct ch_display *display, const struct ch_summary *summary)
{
	const struct ch_snapshot *snapshot = summary->snapshot;
	if (snapshot->sites.is_profile) {
		ch_print_headline(display, snapshot);
		ch_print_site_basis(display, snapshot, summary->sites->query.sites);
		print_warning_codes(display);
		ch_print_top_table(display, summary->sites, USUAL_ROWS);
		return;
	}
	print_process(snapshot);
	bool has_heap = ch_print_headline(display, snapshot);
	if (has_heap)
		print_totals(display, snapshot);
	ch_print_used(display, CH_PLAIN, snapshot);
	print_warning_codes(display);
	if (!has_heap)
		return;
	ch_print_piles(display, summary->piles);
	ch_print_top_table(display, summary->roots, USUAL_ROWS);
	ch_print_top_table(display, summary->types, USUAL_ROWS);
	if (summary->sites)
		ch_print_top_table(display, summary->sites, USUAL_ROWS);
	print_suggested_hints(display, snapshot);
}
