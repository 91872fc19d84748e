#include "src/render/text/check.h"

#include "base/units.h"
#include "src/render/text/block.h"
#include "src/render/text/print.h"

#include <inttypes.h>
#include <stdio.h>

static const struct {
	const char *title, *advice;
} kinds[] = {
    [CH_DAMAGE_HEADER] = {"Overwritten header",
                          "Likely a write past the end of the neighbour, or before the block."},
    [CH_DAMAGE_DOUBLE_FREE] = {"Double free", NULL},
    [CH_DAMAGE_LINK] = {"Write after free",
                        "Likely a write through a dangling pointer, or past the end of the "
                        "neighbour."},
    [CH_DAMAGE_STRUCTURE] = {"Damaged metadata", NULL},
    [CH_DAMAGE_ABORT] = {"Abort in the allocator", NULL},
};

static void print_involved(const struct ch_display *display, const struct ch_snapshot *snapshot,
                           const char *label, struct ch_involved_block block)
{
	if (!block.extent.start)
		return;
	printf("  %-10s ", label);
	if (block.named != CH_NO_BLOCK)
		ch_print_block(display, snapshot, block.named);
	else if (block.extent.end > block.extent.start)
		printf("0x%" PRIx64 "  %s", block.extent.start,
		       ch_size_figure(block.extent.end - block.extent.start).text);
	else
		printf("0x%" PRIx64, block.extent.start);
	puts(block.is_free ? ", free" : "");
	if (block.named != CH_NO_BLOCK)
		ch_print_owner(display, snapshot, "             held by ",
		               ch_row_of(snapshot, block.named)->owner);
}

static void print_finding(const struct ch_display *display, const struct ch_snapshot *snapshot,
                          const struct ch_corruption *corruption)
{
	const struct ch_finding *finding = corruption->finding;
	ch_print(display, CH_RED, "%s", kinds[finding->kind].title);
	if (finding->address)
		printf(" at 0x%" PRIx64, finding->address);
	printf("\n  %s: %s\n", finding->allocator, finding->message);
	if (finding->expected)
		printf("  expected   %s\n  found      0x%" PRIx64 "\n", finding->expected, finding->found);
	print_involved(display, snapshot, "block", corruption->block);
	print_involved(display, snapshot, "neighbour", corruption->neighbour);
	if (finding->kind == CH_DAMAGE_HEADER && finding->block.start && !finding->is_free &&
	    finding->address > finding->block.start)
		ch_print(display, CH_DIM, "  Likely a write past the end of the block.\n");
	else if (kinds[finding->kind].advice)
		ch_print(display, CH_DIM, "  %s\n", kinds[finding->kind].advice);
	if (corruption->pointers.count && corruption->block.is_free) {
		puts("Pointers that still lead to the free block");
		ch_print_referrers(display, snapshot, &corruption->pointers);
	}
	putchar('\n');
}

void ch_print_check(const struct ch_display *display, const struct ch_check *check)
{
	if (check->heap->abort_message)
		printf("glibc aborted: %s\n\n", check->heap->abort_message);
	CH_FOR_EACH (corruption, &check->list)
		print_finding(display, check->snapshot, corruption);
	CH_FOR_EACH (gap, &check->gaps)
		printf("Not checked: %s\n", *gap);
	if (check->count)
		ch_print(display, CH_BOLD, "The heap is corrupt: %s finding%s%s.\n",
		         ch_count_figure(check->count).text, check->count == 1 ? "" : "s",
		         check->list.count < check->count ? " (-n 0 shows all)" : "");
	else
		printf("No corruption found in %s live and %s free blocks%s.\n",
		       ch_count_figure(check->snapshot->live.count).text,
		       ch_count_figure(check->snapshot->free.count).text,
		       check->gaps.count ? ", but not all of the heap could be checked" : "");
}
