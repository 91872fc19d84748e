#include "src/render/text/top.h"

#include "base/units.h"
#include "src/render/text/print.h"

#include <stdio.h>

enum {
	USUAL_ROWS = 20,
	GROUP_FIGURES_WIDTH = 42, // at most
	SITE_FIGURES_WIDTH = 58,
};

// Returns the width of the column of objects.
static int print_group(const struct ch_top *top, const struct ch_groups *groups,
                       const struct ch_group *group, uint64_t whole)
{
	if (top->query.by_waste)
		printf("%10s ", ch_size_figure(group->waste).text);
	printf("%10s %6s %11s", ch_size_figure(group->tally.bytes).text,
	       ch_percent_figure(group->tally.bytes, whole).text,
	       ch_count_figure(group->tally.count).text);
	int width = ch_print_objects(groups->has_objects, group->objects);
	fputs("  ", stdout);
	return width;
}

static void print_name(const struct ch_display *display, const struct ch_snapshot *snapshot,
                       const struct ch_group *group, enum ch_key key, size_t taken)
{
	size_t width = ch_print_name(display, CH_PLAIN, taken, group->name);
	const struct ch_row *row = group->largest;
	if (key == CH_KEY_THREAD && row->thread)
		ch_print(display, CH_DIM, "   id %u", snapshot->threads.items[row->thread - 1].id);
	if (key != CH_KEY_OWNER) {
		putchar('\n');
		return;
	}
	const struct ch_owner *owner = &snapshot->owners.items[group->owner];
	ch_name type = owner->kind == CH_OWNER_ELEMENTS ? row->type : owner->declared_type;
	ch_print_declaration(display, taken + width, ch_snapshot_text(snapshot, type),
	                     ch_snapshot_text(snapshot, owner->file), owner->line);
}

static void print_groups(const struct ch_display *display, const struct ch_top *top,
                         bool is_outside, size_t usual)
{
	const struct ch_snapshot *snapshot = top->snapshot;
	const struct ch_groups *groups = is_outside ? top->outside : top->groups;
	enum ch_key key = top->query.key;
	size_t shown = ch_display_rows(display, groups->list.count, usual);
	struct ch_totals totals = ch_totals_of(snapshot);
	uint64_t whole = is_outside ? totals.outside.bytes : totals.live.bytes;
	ch_print(display, CH_DIM, "\n%s%10s %6s %11s%s  %s%s\n",
	         top->query.by_waste ? "     waste " : "", "bytes", "share",
	         is_outside ? "slabs" : "blocks", ch_objects_heading(groups->has_objects),
	         ch_key_names[key], is_outside ? ", in pools outside malloc" : "");
	struct ch_group rest = {0};
	for (size_t i = 0; i < groups->list.count; i++) {
		const struct ch_group *group = &groups->list.items[i];
		if (i < shown) {
			size_t taken = GROUP_FIGURES_WIDTH + print_group(top, groups, group, whole);
			print_name(display, snapshot, group, key, taken);
		} else {
			ch_tally_add(&rest.tally, group->tally);
			rest.objects += group->objects;
			rest.waste += group->waste;
		}
	}
	if (shown < groups->list.count) {
		print_group(top, groups, &rest, whole);
		ch_print(display, CH_DIM, "(%s more)\n", ch_count_figure(groups->list.count - shown).text);
	}
}

static uint64_t amount(bool by_blocks, struct ch_tally tally)
{
	return by_blocks ? tally.count : tally.bytes;
}

static void print_amount(bool by_blocks, struct ch_tally tally, uint64_t whole)
{
	printf("%11s %6s ",
	       (by_blocks ? ch_count_figure : ch_size_figure)(amount(by_blocks, tally)).text,
	       ch_percent_figure(amount(by_blocks, tally), whole).text);
}

// The last column has the measure that the others lack.
static void print_site(bool by_blocks, struct ch_tally flat, uint64_t so_far,
                       const struct ch_tally *cumulative, uint64_t whole)
{
	print_amount(by_blocks, flat, whole);
	printf("%6s ", ch_percent_figure(so_far, whole).text);
	if (cumulative)
		print_amount(by_blocks, *cumulative, whole);
	else
		printf("%19s", "");
	printf("%11s  ", (by_blocks ? ch_size_figure(flat.bytes) : ch_count_figure(flat.count)).text);
}

static void print_sites(const struct ch_display *display, const struct ch_top *top, size_t usual)
{
	const struct ch_site_table *table = top->sites;
	bool by_blocks = top->query.by_blocks;
	size_t shown = ch_display_rows(display, table->list.count, usual);
	ch_print(display, CH_DIM, "\n%11s %6s %6s %11s %6s %11s  site\n", "flat", "flat%", "sum%",
	         "cum", "cum%", by_blocks ? "bytes" : "blocks");
	uint64_t whole = amount(by_blocks, table->total), so_far = 0;
	struct ch_tally rest = {0};
	CH_FOR_EACH (sum, &table->list) {
		if (sum < table->list.items + shown) {
			so_far += amount(by_blocks, sum->flat);
			print_site(by_blocks, sum->flat, so_far, &sum->cumulative, whole);
			ch_print_named(display, SITE_FIGURES_WIDTH, sum->name, "", "", 0);
		} else {
			ch_tally_add(&rest, sum->flat);
		}
	}
	if (shown < table->list.count) {
		print_site(by_blocks, rest, whole, NULL, whole);
		ch_print(display, CH_DIM, "(%s more)\n", ch_count_figure(table->list.count - shown).text);
	}
}

void ch_print_top_table(const struct ch_display *display, const struct ch_top *top, size_t usual)
{
	if (top->sites)
		print_sites(display, top, usual);
	else
		print_groups(display, top, false, usual);
	if (top->outside && top->outside->list.count)
		print_groups(display, top, true, usual);
}

void ch_print_top(const struct ch_display *display, const struct ch_top *top)
{
	if (!ch_print_headline(display, top->snapshot))
		return;
	if (top->sites)
		ch_print_site_basis(display, top->snapshot, top->query.sites);
	if (top->query.by_waste)
		printf("waste      %s of unused capacity\n",
		       ch_size_figure(ch_totals_of(top->snapshot).waste).text);
	ch_print_top_table(display, top, USUAL_ROWS);
}
