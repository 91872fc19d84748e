#include "src/render/text/account.h"

#include "src/query/memory.h"
#include "src/render/account_wording.h"
#include "src/render/text/print.h"
#include "src/render/wording.h"

#include <stdio.h>

enum {
	SHOWN_MAPPINGS = 3,
	USUAL_REGIONS = 10,
};

// The share is of `whole`, unless that is NULL: of its used bytes, where those are known.
static void print_row(const struct ch_display *display, const struct ch_account *account,
                      enum ch_style style, struct ch_extent extent, const struct ch_extent *whole,
                      const char *label)
{
	bool knows_used = account->used_basis;
	uint64_t part = knows_used ? extent.used : extent.bytes;
	uint64_t all = !whole ? 0 : knows_used ? whole->used : whole->bytes;
	ch_print(display, style, "%10s %6s %10s %11s  %s\n",
	         knows_used ? ch_size_figure(extent.used).text : "?",
	         all ? ch_percent_figure(part, all).text : "", ch_size_figure(extent.bytes).text,
	         ch_size_figure(extent.held).text, label);
}

static void print_mappings(const struct ch_display *display, const struct ch_snapshot *snapshot,
                           enum ch_use use)
{
	size_t left = ch_display_rows(display, snapshot->account.mappings.count, SHOWN_MAPPINGS);
	CH_FOR_EACH (mapping, &snapshot->account.mappings) {
		if (mapping->use != use || !left)
			continue;
		left--;
		CH_AUTO_FREE char *name = ch_mapping_name(snapshot, mapping);
		CH_AUTO_FREE char *label = ch_format("  %s", name);
		print_row(display, &snapshot->account, CH_DIM, mapping->extent, NULL, label);
	}
}

static void print_uses(const struct ch_display *display, const struct ch_snapshot *snapshot)
{
	const struct ch_account *account = &snapshot->account;
	ch_print(display, CH_DIM, "\n%10s %6s %10s %11s  use\n", "used", "share", "mapped",
	         "in the dump");
	struct ch_extent total = ch_account_total(account);
	for (enum ch_use use = 0; use < CH_USE_RESERVED; use++) {
		if (ch_use_is_known(snapshot, use) && (use != CH_USE_UNWALKED || account->uses[use].bytes))
			print_row(display, account, CH_PLAIN, account->uses[use], &total,
			          ch_use_names[use].label);
		print_mappings(display, snapshot, use);
		if (use == CH_USE_FILES && account->shared.bytes)
			print_row(display, account, CH_PLAIN, account->shared, &total,
			          "  (shared memory, in all)");
	}
	print_row(display, account, CH_BOLD, total, NULL, "total");
	print_row(display, account, CH_PLAIN, account->uses[CH_USE_RESERVED], NULL,
	          ch_use_names[CH_USE_RESERVED].label);
}

void ch_print_region_heading(const struct ch_display *display, const char *title)
{
	ch_print(display, CH_DIM, "\n%10s %10s %11s  %s\n", "used", "mapped", "mappings", title);
}

void ch_print_region_figures(struct ch_extent extent, uint64_t count)
{
	printf("%10s %10s %11s  ", ch_size_figure(extent.used).text, ch_size_figure(extent.bytes).text,
	       ch_count_figure(count).text);
}

static void print_region(const struct ch_display *display, const struct ch_snapshot *snapshot,
                         const struct ch_region *region)
{
	CH_AUTO_TEXT owner = {0};
	ch_owner_path(snapshot, region->owner, &owner);
	ch_print_region_figures(region->extent, region->count);
	fputs(ch_snapshot_text(snapshot, region->label), stdout);
	if (region->owner)
		ch_print(display, CH_PLAIN, ", held by %s%s", ch_text_string(&owner),
		         region->confidence == CH_CONFIDENCE_GUESS ? " (a guess)" : "");
	putchar('\n');
}

// A dump holds little of mapped files, so the largest rows are shown as well as the most used.
static void print_regions(const struct ch_display *display, const struct ch_snapshot *snapshot)
{
	__auto_type regions = &snapshot->account.regions;
	if (regions->count)
		ch_print_region_heading(display, "outside the heap");
	size_t first = ch_display_rows(display, regions->count, USUAL_REGIONS), rest_rows = 0;
	uint64_t large = ch_account_total(&snapshot->account).bytes / USUAL_REGIONS;
	struct ch_region rest = {0};
	CH_FOR_EACH (region, regions) {
		if (region < regions->items + first ||
		    (!display->most_rows && region->extent.bytes >= large)) {
			print_region(display, snapshot, region);
			continue;
		}
		rest_rows++;
		rest.count += region->count;
		ch_extent_add(&rest.extent, region->extent);
	}
	if (rest_rows) {
		ch_print_region_figures(rest.extent, rest.count);
		ch_print(display, CH_DIM, "(%s more)\n", ch_count_figure(rest_rows).text);
	}
}

void ch_print_used(const struct ch_display *display, enum ch_style style,
                   const struct ch_snapshot *snapshot)
{
	if (!snapshot->account.is_known || !snapshot->account.used_basis)
		return;
	CH_AUTO_FREE char *summary = ch_used_summary(snapshot);
	ch_print(display, style, "used       %s\n", summary);
}

void ch_print_account(const struct ch_display *display, const struct ch_snapshot *snapshot)
{
	if (!snapshot->account.is_known) {
		puts("memory     unknown: this input does not list the process's mappings");
		return;
	}
	ch_print_used(display, CH_BOLD, snapshot);
	CH_AUTO_FREE char *summary = ch_account_summary(snapshot);
	ch_print(display, snapshot->account.used_basis ? CH_PLAIN : CH_BOLD, "memory     %s\n",
	         summary);
	print_uses(display, snapshot);
	print_regions(display, snapshot);
}
