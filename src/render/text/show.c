#include "src/render/text/show.h"

#include "base/units.h"
#include "src/render/text/block.h"
#include "src/render/text/print.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
	USUAL_REFERENCES = 10,
	WIDEST_COLUMN = 40
};

static const char *const locations[] = {
    [CH_IN_LIVE_BLOCK] = "a live block",
    [CH_IN_FREE_BLOCK] = "a free block",
    [CH_IN_ALLOCATOR] = "the allocator's own memory",
    [CH_IN_VARIABLE] = "a variable",
    [CH_IN_MODULE] = "a module",
    [CH_IN_STACK] = "a stack",
    [CH_IN_MAPPING] = "a mapping",
};

static const char *location_of(const struct ch_show *show)
{
	ch_block block = show->inspection->block;
	if (!show->slab)
		return locations[show->inspection->location];
	if (block == CH_NO_BLOCK)
		return "a pool's slab";
	return ch_row_of(show->snapshot, block)->objects ? "a pool's object" : "a slab's part";
}

static int widen(int width, const char *text)
{
	return CH_MAX(width, (int)strnlen(text ? text : "", WIDEST_COLUMN));
}

static void print_fields(const struct ch_display *display, const struct ch_show *show)
{
	const struct ch_inspection *inspection = show->inspection;
	int name_width = 0, type_width = 0;
	CH_FOR_EACH (field, &inspection->fields) {
		name_width = widen(name_width, field->name);
		type_width = widen(type_width, field->type);
	}
	if (inspection->fields.count)
		putchar('\n');
	CH_FOR_EACH (field, &inspection->fields) {
		printf("  +%-5" PRIu64 " %-*s ", field->offset, name_width, field->name ? field->name : "");
		ch_print(display, CH_DIM, " %-*s ", type_width, field->type ? field->type : "");
		if (field->text)
			printf(" |%s|  %s", field->text, field->value);
		else
			printf(" %s", field->value);
		if (field->target != CH_NO_BLOCK) {
			fputs("  → ", stdout);
			ch_print_block(display, show->snapshot, field->target);
		}
		putchar('\n');
	}
	if (inspection->has_more_fields)
		puts("  (more; -n 0 shows all)");
}

static void print_pointers(const struct ch_display *display, const struct ch_show *show)
{
	const struct ch_snapshot *snapshot = show->snapshot;
	size_t shown = ch_display_rows(display, show->reference_count, USUAL_REFERENCES);
	if (show->reference_count)
		puts("\nPoints to");
	for (uint32_t i = 0; i < shown; i++) {
		printf("  +%-5u ", snapshot->edges.offset[show->first_reference + i]);
		ch_print_block(display, snapshot, snapshot->edges.target[show->first_reference + i]);
		putchar('\n');
	}
	if (shown < show->reference_count)
		printf("  (%s more)\n", ch_count_figure(show->reference_count - shown).text);
	puts(show->referrers.count ? "\nPointed to from" : "\nNothing points to it.");
	ch_print_referrers(display, snapshot, &show->referrers);
}

void ch_print_show(const struct ch_display *display, const struct ch_show *show)
{
	const struct ch_inspection *inspection = show->inspection;
	struct ch_range extent = inspection->extent;
	if (inspection->location == CH_IN_NOTHING) {
		printf("0x%" PRIx64 " is in no mapping that the dump knows of\n", show->address);
		return;
	}
	printf("0x%" PRIx64 " is at +%" PRIu64 " in %s of %s%s%s\n", show->address,
	       show->address - extent.start, location_of(show),
	       ch_size_figure(extent.end - extent.start).text, inspection->name ? ": " : "",
	       inspection->name ? inspection->name : "");
	if (inspection->block != CH_NO_BLOCK) {
		const struct ch_row *row = ch_row_of(show->snapshot, inspection->block);
		fputs("type       ", stdout);
		ch_print(display, CH_BOLD, "%s\n", ch_row_type(show->snapshot, row));
		printf("evidence   %s\nstate      %s\n", inspection->evidence, ch_state_name(row->state));
		ch_print_owner(display, show->snapshot, "owner      ", row->owner);
		ch_print_stack(display, show->snapshot, inspection->block);
	}
	if (show->slab)
		ch_print_slab(display, show->snapshot, show->slab);
	ch_print_partial(display);
	print_fields(display, show);
	if (inspection->block != CH_NO_BLOCK)
		print_pointers(display, show);
}
