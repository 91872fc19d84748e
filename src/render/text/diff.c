#include "src/render/text/diff.h"

#include "base/units.h"
#include "src/render/diff_wording.h"
#include "src/render/text/print.h"
#include "src/render/text/suspects.h"

#include <stdio.h>
#include <string.h>

enum {
	USUAL_ROWS = 15,
	USUAL_OTHER_ROWS = 5, // beside suspects
	SHOWN_HINTS = 3,
	LABEL_WIDTH = 11,
	// Mapped bytes are shown where they differ from the used ones by both of these.
	NOTABLE_PART = 10,
	LEAST_NOTABLE = 1 << 20,
};

// Returns whether any part changed.
static bool print_footprint(const struct ch_display *display, const struct ch_footprint *footprint)
{
	if (!footprint->is_known)
		return false;
	bool has_used = footprint->has_used, has_changed = false;
	printf("%-11s%s -> %s", has_used ? "used" : "mapped",
	       ch_size_figure(has_used ? footprint->before.used : footprint->before.bytes).text,
	       ch_size_figure(has_used ? footprint->after.used : footprint->after.bytes).text);
	ch_print(display, CH_BOLD, "   %s",
	         ch_size_delta_figure(has_used ? footprint->total.used : footprint->total.mapped).text);
	puts(has_used ? " in the whole process" : "; an input does not tell how much was used");
	for (enum ch_memory_part part = 0; part < CH_PART_COUNT; part++) {
		struct ch_extent_delta delta = footprint->parts[part];
		int64_t bytes = has_used ? delta.used : delta.mapped;
		bool differs =
		    llabs(delta.mapped - bytes) > CH_MAX(llabs(bytes) / NOTABLE_PART, LEAST_NOTABLE);
		has_changed |= bytes || delta.mapped;
		if (!bytes && !differs)
			continue;
		printf("%*s%11s  %s", LABEL_WIDTH - 2, "", ch_size_delta_figure(bytes).text,
		       ch_part_labels[part]);
		if (differs)
			ch_print(display, CH_DIM, "   %s mapped", ch_size_delta_figure(delta.mapped).text);
		putchar('\n');
	}
	return has_changed;
}

static void print_total(const struct ch_display *display, const struct ch_diff *diff,
                        const struct ch_change *total, const char *unit)
{
	printf("%-11s", total->name);
	for (size_t i = 0; i < diff->count; i++)
		printf("%s%s", i ? " -> " : "", ch_size_figure(total->bytes[i]).text);
	ch_print(display, CH_BOLD, "   %s, %s %s%s", ch_size_delta_figure(total->delta.bytes).text,
	         ch_count_delta_figure(total->delta.count).text, unit,
	         llabs(total->delta.count) == 1 ? "" : "s");
	putchar('\n');
}

static void print_moves(const struct ch_display *display, const struct ch_moves *moves)
{
	if (!moves->total.count)
		return;
	ch_print_tally(display, CH_PLAIN, "moved", moves->total, " only changed owner");
	if (moves->largest <= moves->total.bytes / 2)
		return;
	ch_print_named(display, printf("%-11s", "  from"), moves->from->path, "", "", 0);
	ch_print_named(display, printf("%-11s", "  to"), moves->to->path, "", "", 0);
}

// Whether the owner is a suspect that was shown, or lies beneath one.
static bool was_shown(const struct ch_diff *diff, const char *path)
{
	for (size_t i = 0; i < CH_MIN(diff->suspects.count, CH_SHOWN_SUSPECTS); i++) {
		const struct ch_suspect *suspect = &diff->suspects.items[i];
		if (!suspect->node || !ch_starts_with(path, suspect->name))
			continue;
		const char *rest = path + strlen(suspect->name);
		if (strchr(".[", *rest) || ch_starts_with(rest, " → "))
			return true;
	}
	return false;
}

static void print_row(const struct ch_display *display, const struct ch_diff *diff,
                      const struct ch_change *row, bool has_objects, const char *trend)
{
	size_t column = ch_print_delta(display, row->delta);
	if (has_objects)
		column += printf("%10s  ", ch_count_delta_figure(row->objects).text);
	if (ch_diff_has_trends(diff))
		column += printf("%-11s", trend);
	ch_print_named(display, column, row->name, "", "", 0);
}

// By owner, and unless -n asks for rows, those that the suspects have told of are left out.
static void print_rows(const struct ch_display *display, const struct ch_diff *diff,
                       bool is_outside)
{
	const ch_changes *rows = is_outside ? &diff->outside_rows : &diff->rows;
	bool skips = diff->key == CH_KEY_OWNER && diff->suspects.count && !display->most_rows;
	size_t most = ch_display_rows(display, SIZE_MAX, skips ? USUAL_OTHER_ROWS : USUAL_ROWS);
	size_t count = 0;
	bool has_objects = ch_changes_have_objects(rows);
	struct ch_change rest = {0};
	CH_FOR_EACH (row, rows) {
		if (skips && was_shown(diff, row->name))
			continue;
		if (!count) {
			printf("\n%s changes by %s, %s:\n", skips ? "Other" : "All", ch_key_names[diff->key],
			       is_outside ? "in pools outside malloc" : "each block counted once");
			ch_print(display, CH_DIM, "%11s %11s%s  %s%s\n", "bytes",
			         is_outside ? "slabs" : "blocks", ch_objects_heading(has_objects),
			         ch_diff_has_trends(diff) ? "trend      " : "", ch_key_names[diff->key]);
		}
		if (count++ < most) {
			print_row(display, diff, row, has_objects, ch_trend_name(row->trend));
		} else {
			rest.delta.count += row->delta.count;
			rest.delta.bytes += row->delta.bytes;
			rest.objects += row->objects;
		}
	}
	if (count > most) {
		CH_AUTO_FREE char *name = ch_format("(%s more)", ch_count_figure(count - most).text);
		rest.name = name;
		print_row(display, diff, &rest, has_objects, "");
	}
}

static void print_hints(const struct ch_display *display, const ch_named_deltas *hints)
{
	if (hints->count)
		puts("\nTo see further, put the real types in these lines and pass them as --hints FILE:");
	for (size_t i = 0; i < CH_MIN(hints->count, SHOWN_HINTS); i++) {
		const struct ch_named_delta *hint = &hints->items[i];
		printf("  %s = TYPE *", hint->name);
		ch_print(display, CH_DIM, "   # %s untyped\n",
		         ch_size_delta_figure(hint->delta.bytes).text);
	}
}

void ch_print_diff(const struct ch_display *display, const struct ch_diff *diff,
                   const struct ch_new_samples *samples, const char *const *inputs)
{
	bool has_changed = print_footprint(display, &diff->footprint);
	if (!diff->has_heap) {
		ch_print(display, CH_YELLOW,
		         "live heap  cannot be compared: an input has no heap that could be read\n");
		return;
	}
	print_total(display, diff, &diff->live, "block");
	if (diff->pooled.before.count || diff->pooled.after.count)
		print_total(display, diff, &diff->pooled, "object");
	print_moves(display, &diff->moved);
	ch_print_partial(display);
	ch_print_suspects(display, diff, samples);
	if (!diff->suspects.count)
		puts(has_changed || diff->rows.count || diff->outside_rows.count
		         ? "\nNo suspect: nothing kept growing."
		         : "\nNo change.");
	print_rows(display, diff, false);
	print_rows(display, diff, true);
	print_hints(display, &diff->hints);
	CH_AUTO_FREE char *next = ch_next_command(diff, inputs);
	if (next)
		printf("\nNext: %s\n", next);
}
