#include "src/render/text/frag.h"

#include "src/query/memory.h"
#include "src/render/text/print.h"
#include "src/render/wording.h"

#include <stdio.h>

enum {
	PINNER_FIGURES_WIDTH = 35,
	USUAL_ROWS = 10
};

void ch_print_fragmentation_hint(const struct ch_snapshot *snapshot)
{
	uint64_t unused = ch_notable_unused_bytes(snapshot);
	if (unused)
		printf("unused     %s of the heap is free and %s; `coreheap frag` says why\n",
		       ch_size_figure(unused).text,
		       ch_usage_total(snapshot, CH_ALL_ALLOCATORS).is_returned_known
		           ? "still in memory"
		           : "not known to be returned");
}

static void print_usage(const struct ch_display *display, enum ch_style style,
                        const struct ch_usage *row, const char *name)
{
	ch_print(display, style, "%10s %10s %10s %10s %10s  %s\n", ch_size_figure(row->live.bytes).text,
	         ch_size_figure(row->cached.bytes).text,
	         ch_size_figure(row->free.bytes - row->returned).text,
	         row->is_returned_known ? ch_size_figure(row->returned).text : "?",
	         ch_size_figure(row->pinned.bytes).text, name);
}

static void print_table(const struct ch_display *display, const ch_usages *rows, uint32_t allocator,
                        const char *heading, char *(*name_of)(const struct ch_usage *))
{
	ch_print(display, CH_DIM, "\n%10s %10s %10s %10s %10s  %s\n", "live", "cached", "kept",
	         "returned", "pinned", heading);
	size_t shown = ch_display_rows(display, rows->count, USUAL_ROWS), seen = 0;
	struct ch_usage rest = {0};
	CH_FOR_EACH (row, rows) {
		if (row->allocator != allocator)
			continue;
		if (seen++ < shown) {
			CH_AUTO_FREE char *name = name_of(row);
			print_usage(display, CH_PLAIN, row, name);
		} else {
			ch_usage_add(&rest, row);
			rest.is_returned_known = row->is_returned_known;
		}
	}
	if (seen > shown) {
		CH_AUTO_FREE char *name = ch_format("(%s more)", ch_count_figure(seen - shown).text);
		print_usage(display, CH_PLAIN, &rest, name);
	}
}

static void print_allocator(const struct ch_display *display, const struct ch_snapshot *snapshot,
                            uint32_t number)
{
	const char *name = ch_snapshot_text(snapshot, snapshot->allocators.items[number].name);
	CH_AUTO_FREE char *heading = ch_format("size class of %s", name);
	print_table(display, &snapshot->fragmentation.classes, number, heading, ch_size_class_name);
	struct ch_usage total = ch_usage_total(snapshot, number);
	print_usage(display, CH_BOLD, &total, "total");
	size_t arenas = 0;
	CH_FOR_EACH (row, &snapshot->fragmentation.arenas)
		arenas += row->allocator == number;
	if (arenas > 1)
		print_table(display, &snapshot->fragmentation.arenas, number, "arena", ch_arena_name);
}

static void print_pinner(const struct ch_pinner *pinner)
{
	printf("%10s %10s %11s  ", ch_size_figure(pinner->pinned).text,
	       ch_size_figure(pinner->blocks.bytes).text, ch_count_figure(pinner->blocks.count).text);
}

static void print_pinners(const struct ch_display *display, const struct ch_snapshot *snapshot)
{
	__auto_type pinners = &snapshot->fragmentation.pinners;
	if (pinners->count)
		ch_print(display, CH_DIM, "\n%10s %10s %11s  owner\n", "pinned", "live", "blocks");
	size_t shown = ch_display_rows(display, pinners->count, USUAL_ROWS);
	struct ch_pinner rest = {0};
	CH_FOR_EACH (pinner, pinners) {
		if (!pinner->owner || pinner >= pinners->items + shown) {
			ch_pinner_add(&rest, pinner);
			continue;
		}
		print_pinner(pinner);
		ch_print_named(display, PINNER_FIGURES_WIDTH, ch_snapshot_text(snapshot, pinner->owner),
		               ch_snapshot_text(snapshot, pinner->type), "", 0);
	}
	if (rest.pinned) {
		print_pinner(&rest);
		ch_print(display, CH_DIM, "(other)\n");
	}
}

void ch_print_fragmentation(const struct ch_display *display, const struct ch_snapshot *snapshot)
{
	if (!ch_print_headline(display, snapshot))
		return;
	if (!snapshot->fragmentation.is_known) {
		puts("unused     not known: this snapshot does not record fragmentation");
		return;
	}
	struct ch_usage total = ch_usage_total(snapshot, CH_ALL_ALLOCATORS);
	uint64_t unused = ch_usage_unused(&total);
	printf("unused     %s cached or free, %s of the heap\n", ch_size_figure(unused).text,
	       ch_percent_figure(unused, unused + total.live.bytes).text);
	if (total.returned)
		printf("returned   %s more is free, and %s\n", ch_size_figure(total.returned).text,
		       snapshot->account.used_basis == CH_USED_NOT_ZERO
		           ? "holds no data: given back, never touched, or zeroed"
		           : "was given back or never touched");
	printf("pinned     %s in %s page%s that live blocks fill to a quarter or less\n",
	       ch_size_figure(total.pinned.bytes).text, ch_count_figure(total.pinned.count).text,
	       total.pinned.count == 1 ? "" : "s");
	print_pinners(display, snapshot);
	for (uint32_t number = 0; number < snapshot->allocators.count; number++)
		print_allocator(display, snapshot, number);
}
