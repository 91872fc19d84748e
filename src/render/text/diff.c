#include "src/render/text/diff.h"

#include "base/units.h"
#include "src/render/text/print.h"

#include <stdio.h>

enum {
	USUAL_ROWS = 15,
	SHOWN_SUSPECTS = 5,
	SHOWN_LEVELS = 3, // beneath a suspect
	SHOWN_PARTS = 10, // a node beneath a suspect is shown if it has this part of the growth
};

static void print_heading(const struct ch_display *display, const struct ch_diff *diff,
                          const char *name)
{
	ch_print(display, CH_DIM, "\n%11s %11s  %s%s\n", "bytes", "blocks",
	         ch_diff_has_trends(diff) ? "trend      " : "", name);
}

static void print_delta(const struct ch_display *display, const struct ch_diff *diff,
                        struct ch_delta delta, const char *trend)
{
	enum ch_style style = delta.bytes > 0 ? CH_RED : delta.bytes < 0 ? CH_GREEN : CH_PLAIN;
	ch_print(display, style, "%11s", ch_size_delta_figure(delta.bytes).text);
	printf(" %11s  ", ch_count_delta_figure(delta.count).text);
	if (ch_diff_has_trends(diff))
		printf("%-11s", trend);
}

static void print_parts(const struct ch_display *display, const struct ch_diff *diff,
                        const struct ch_tree_node *node, int64_t whole, int level)
{
	CH_FOR_EACH (child, &node->children) {
		struct ch_delta delta = ch_node_delta(diff->tree, *child);
		if (level > SHOWN_LEVELS || delta.bytes <= whole / SHOWN_PARTS)
			continue;
		print_delta(display, diff, delta, "");
		printf("%*s%s", 2 * level, "", (*child)->label);
		ch_print_declaration(display, ch_node_type(*child), "", 0);
		print_parts(display, diff, *child, whole, level + 1);
	}
}

static void print_suspects(const struct ch_display *display, const struct ch_diff *diff)
{
	const ch_suspects *suspects = &diff->suspects;
	size_t shown = CH_MIN(suspects->count, SHOWN_SUSPECTS);
	for (size_t i = 0; i < shown; i++) {
		const struct ch_suspect *suspect = &suspects->items[i];
		const struct ch_tree_node *node = suspect->node;
		ch_print(display, i ? CH_PLAIN : CH_BOLD, "%s %s",
		         i ? "Also:         " : "\nPrime suspect:", node->path);
		if (*node->file)
			printf(" (%s:%u)", ch_base_name(node->file), node->line);
		printf(", %s of the growth\n", ch_percent_figure(suspect->delta.bytes, diff->growth).text);
	}
	print_heading(display, diff, diff->has_profile ? "site" : "owner");
	for (size_t i = 0; i < shown; i++) {
		const struct ch_suspect *suspect = &suspects->items[i];
		print_delta(display, diff, suspect->delta, ch_trend_name(suspect->trend));
		fputs(suspect->node->path, stdout);
		ch_print_declaration(display, suspect->node->declared_type, "", 0);
		print_parts(display, diff, suspect->node, suspect->delta.bytes, 1);
	}
}

static void print_rows(const struct ch_display *display, const struct ch_diff *diff)
{
	size_t shown = ch_display_rows(display, diff->rows.count, USUAL_ROWS);
	printf("\nAll changes by %s, each block counted once:", ch_key_names[diff->key]);
	print_heading(display, diff, ch_key_names[diff->key]);
	struct ch_delta rest = diff->live.delta;
	for (size_t i = 0; i < shown; i++) {
		const struct ch_change *row = &diff->rows.items[i];
		print_delta(display, diff, row->delta, ch_trend_name(row->trend));
		puts(row->name);
		rest.count -= row->delta.count;
		rest.bytes -= row->delta.bytes;
	}
	if (shown < diff->rows.count) {
		print_delta(display, diff, rest, "");
		ch_print(display, CH_DIM, "(%s more)\n", ch_count_figure(diff->rows.count - shown).text);
	}
}

void ch_print_diff(const struct ch_display *display, const struct ch_diff *diff)
{
	if (!diff->has_heap) {
		ch_print(display, CH_YELLOW,
		         "live heap  cannot be compared: an input has no heap that could be read\n");
		return;
	}
	printf("%-11s", diff->live.name);
	for (size_t i = 0; i < diff->count; i++)
		printf("%s%s", i ? " -> " : "", ch_size_figure(diff->live.bytes[i]).text);
	ch_print(display, CH_BOLD, "   %s, %s block%s",
	         ch_size_delta_figure(diff->live.delta.bytes).text,
	         ch_count_delta_figure(diff->live.delta.count).text,
	         llabs(diff->live.delta.count) == 1 ? "" : "s");
	putchar('\n');
	ch_print_partial(display);
	if (diff->suspects.count)
		print_suspects(display, diff);
	else
		puts(diff->rows.count ? "\nNo suspect: nothing kept growing." : "\nNo change.");
	if (diff->rows.count)
		print_rows(display, diff);
}
