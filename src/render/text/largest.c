#include "src/render/text/largest.h"

#include "base/units.h"
#include "src/query/totals.h"
#include "src/render/shorten.h"
#include "src/render/text/block.h"
#include "src/render/text/print.h"

#include <inttypes.h>
#include <stdio.h>

enum {
	SHOWN_PASSED = 3
};

struct printer {
	const struct ch_display *display;
	const struct ch_snapshot *snapshot;
	uint64_t whole;
};

static void add_place(const struct ch_large_object *object, struct ch_text *text)
{
	if (object->has_index)
		ch_text_format(text, "[%" PRIu64 "]%s", object->index, object->key ? "" : " ");
	if (object->key && object->key_member)
		ch_text_format(text, "[%s = %s] ", object->key_member, object->key);
	else if (object->key)
		ch_text_format(text, "[%s] ", object->key);
}

static const char *type_of(const struct ch_snapshot *snapshot, ch_block block)
{
	const struct ch_row *row = ch_row_of(snapshot, block);
	return !row->type && row->class ? ch_snapshot_text(snapshot, row->class)
	                                : ch_row_type(snapshot, row);
}

static void add_types(const struct ch_snapshot *snapshot, const struct ch_large_object *object,
                      struct ch_text *text)
{
	ch_text_add(text, type_of(snapshot, object->block));
	for (size_t i = 0; i < CH_MIN(object->passed_count, SHOWN_PASSED); i++)
		ch_text_format(text, " → %s", type_of(snapshot, object->passed[i]));
	if (object->passed_count > SHOWN_PASSED)
		ch_text_add(text, " → …");
}

// The last step that has a name, unless the row above shows the way there.
static const char *name_holder(const struct ch_snapshot *snapshot, ch_block block, unsigned level,
                               struct ch_text *path)
{
	uint32_t owner = ch_row_of(snapshot, block)->owner;
	if (!level)
		return ch_owner_name(snapshot, owner, path);
	while (snapshot->owners.items[owner].kind == CH_OWNER_ELEMENTS)
		owner = snapshot->owners.items[owner].parent;
	return ch_snapshot_text(snapshot, snapshot->owners.items[owner].label);
}

static size_t print_figures(const struct printer *printer, struct ch_tally tally)
{
	return printf("%10s %6s %11s  ", ch_size_figure(tally.bytes).text,
	              ch_percent_figure(tally.bytes, printer->whole).text,
	              ch_count_figure(tally.count).text);
}

static void print_row(const struct printer *printer, const struct ch_large_object *object,
                      unsigned level, bool is_top)
{
	const struct ch_display *display = printer->display;
	const struct ch_snapshot *snapshot = printer->snapshot;
	CH_AUTO_TEXT place = {0};
	CH_AUTO_TEXT types = {0};
	CH_AUTO_TEXT path = {0};
	add_place(object, &place);
	add_types(snapshot, object, &types);
	const char *holder = name_holder(snapshot, object->block, !is_top, &path);
	size_t taken = print_figures(printer, object->retained);
	taken += printf("0x%-12" PRIx64 "  %*s", ch_shown_extent(snapshot, object->block).start,
	                2 * level, "");
	ch_print(display, CH_BOLD, "%s", ch_text_string(&place));
	taken += place.length;
	taken += ch_print_name(display, CH_PLAIN, taken + CH_LEAST_ROOM, ch_text_string(&types));
	fputs("   ", stdout);
	ch_print_name(display, CH_DIM, taken + 3, holder);
	putchar('\n');
}

// Recursion is bounded by the depth of the result.
static void print_children(const struct printer *printer, const struct ch_large_object *object,
                           unsigned level)
{
	CH_FOR_EACH (child, &object->children) {
		print_row(printer, child, level, object->block == CH_NO_BLOCK);
		print_children(printer, child, level + 1);
	}
	if (!object->rest.count)
		return;
	print_figures(printer, object->rest);
	ch_print(printer->display, CH_DIM, "%*s(the rest)\n", 16 + 2 * level, "");
}

static void print_start(const struct ch_display *display, const struct ch_largest *largest)
{
	const struct ch_snapshot *snapshot = largest->snapshot;
	const struct ch_large_object *top = &largest->top;
	const struct ch_row *row = ch_row_of(snapshot, top->block);
	CH_AUTO_TEXT text = {0};
	fputs(row->objects ? "object     " : "block      ", stdout);
	ch_print_block(display, snapshot, top->block);
	add_place(top, &text);
	if (text.length)
		printf(", %.*s", (int)text.length - 1, text.bytes);
	ch_print_owner(display, snapshot, "\nheld by    ", row->owner);
	ch_print_tally(display, CH_BOLD, "retained", top->retained, "");
	for (size_t i = 0; i < top->passed_count; i++) {
		fputs(i ? "           " : "through    ", stdout);
		ch_print_block(display, snapshot, top->passed[i]);
		putchar('\n');
	}
	ch_print_partial(display);
}

void ch_print_largest(const struct ch_display *display, const struct ch_largest *largest)
{
	const struct ch_large_object *top = &largest->top;
	if (top->block != CH_NO_BLOCK)
		print_start(display, largest);
	else
		ch_print_headline(display, largest->snapshot);
	if (!top->children.count) {
		puts("\nIt retains nothing but itself.");
		return;
	}
	ch_print(display, CH_DIM, "\n%10s %6s %11s  %-16s%s\n", "retained", "share", "blocks",
	         "address", "object, and what holds it");
	print_children(&(struct printer){display, largest->snapshot, top->retained.bytes}, top, 0);
	if (!largest->has_keys)
		puts("\nA snapshot holds no keys; its dump gives them.");
}
