#include "src/render/text/leaks.h"

#include "src/render/text/print.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
	USUAL_ROWS = 20,
	SHOWN_PARTS = 3,
	FIGURES_WIDTH = 45,
	SAMPLES_WIDTH = 52,
};

static void print_figures(struct ch_tally direct, struct ch_tally indirect)
{
	printf("%10s %10s %10s %10s  ", ch_size_figure(direct.bytes).text,
	       ch_count_figure(direct.count).text, ch_size_figure(indirect.bytes).text,
	       ch_count_figure(indirect.count).text);
}

static void print_group(const struct ch_display *display, const struct ch_leak *group)
{
	print_figures(group->direct, group->indirect);
	ch_print_name(display, CH_PLAIN, FIGURES_WIDTH + SAMPLES_WIDTH, group->name);
	for (size_t i = 0; i < CH_SAMPLES && group->samples[i]; i++)
		ch_print(display, CH_DIM, "%s0x%" PRIx64, i ? ", " : "   at ", group->samples[i]);
	putchar('\n');
	if (group->pooled.count)
		ch_print(display, CH_DIM, "%*s  with %s in %s in pools\n", FIGURES_WIDTH, "",
		         ch_size_figure(group->pooled.bytes).text,
		         ch_mixed_figure((struct ch_mixed_tally){.objects = group->pooled.count}).text);
	for (size_t i = 0; i < CH_MIN(group->holds.count, SHOWN_PARTS); i++) {
		const struct ch_leak_part *part = &group->holds.items[i];
		ch_print(display, CH_DIM, "%32s %10s    holds %s", ch_size_figure(part->tally.bytes).text,
		         ch_count_figure(ch_mixed_total(part->tally).count).text,
		         part->tally.objects ? "pooled " : "");
		ch_print_name(display, CH_DIM, FIGURES_WIDTH + strlen("  holds "), part->type);
		putchar('\n');
	}
}

static void print_groups(const struct ch_display *display, const struct ch_leaks *leaks)
{
	ch_print(display, CH_DIM, "\n%10s %10s %10s %10s  group\n", "direct", "blocks", "indirect",
	         "blocks");
	size_t shown = ch_display_rows(display, leaks->groups.count, USUAL_ROWS);
	struct ch_leak rest = {0};
	CH_FOR_EACH (group, &leaks->groups) {
		if (group < leaks->groups.items + shown) {
			print_group(display, group);
		} else {
			ch_tally_add(&rest.direct, group->direct);
			ch_tally_add(&rest.indirect, group->indirect);
		}
	}
	if (shown < leaks->groups.count) {
		print_figures(rest.direct, rest.indirect);
		ch_print(display, CH_DIM, "(%s more)\n", ch_count_figure(leaks->groups.count - shown).text);
	}
}

void ch_print_leaks(const struct ch_display *display, const struct ch_leak_report *report,
                    bool shows_site_basis)
{
	const struct ch_snapshot *snapshot = report->snapshot;
	const struct ch_leaks *leaks = report->leaks;
	if (!ch_print_headline(display, snapshot))
		return;
	struct ch_totals totals = report->totals;
	if (!totals.has_blocks) {
		puts("leaked     unknown, since a heap profile holds no pointers");
		return;
	}
	ch_print_leaked(display, totals.has_verdict, leaks->total);
	ch_print_leaked_objects(display, leaks->pooled);
	if (shows_site_basis)
		ch_print_site_basis(display, snapshot, (struct ch_site_view){0});
	if (!totals.has_verdict)
		ch_print_tally(display, CH_PLAIN, "unreached", totals.unreached,
		               ", which may yet be in use");
	else if (report->suppressions)
		ch_print_tally(display, CH_PLAIN, "suppressed", leaks->suppressed, "");
	if (snapshot->has_stack_only && snapshot->stack_only.count)
		ch_print_tally(display, CH_PLAIN, "stack only", snapshot->stack_only,
		               ", held only by untyped stack words, which may be stale");
	if (leaks->groups.count)
		print_groups(display, leaks);
}
