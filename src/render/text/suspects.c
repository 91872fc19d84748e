#include "src/render/text/suspects.h"

#include "base/units.h"
#include "src/render/diff_wording.h"
#include "src/render/shorten.h"
#include "src/render/text/block.h"
#include "src/render/text/print.h"

#include <stdio.h>
#include <string.h>

enum {
	SHOWN_LEVELS = 3, // beneath a suspect
	SHOWN_PARTS = 10, // what lies beneath a suspect is shown if it has this part of the growth
	SHOWN_TYPES = 3,
	SHOWN_ARENAS = 8,
	NOTE_INDENT = 13,
};

size_t ch_print_delta(const struct ch_display *display, struct ch_delta delta)
{
	enum ch_style style = delta.bytes > 0 ? CH_RED : delta.bytes < 0 ? CH_GREEN : CH_PLAIN;
	ch_print(display, style, "%11s", ch_size_delta_figure(delta.bytes).text);
	return 11 + printf(" %11s  ", ch_count_delta_figure(delta.count).text);
}

static void start_note(const struct ch_display *display, const char *label)
{
	ch_print(display, CH_DIM, "  %-*s", NOTE_INDENT - 2, label);
}

static void print_note(const struct ch_display *display, const char *label, const char *text)
{
	if (!*text)
		return;
	start_note(display, label);
	ch_print_named(display, NOTE_INDENT, text, "", "", 0);
}

// A sentence is wrapped, where a name is shortened.
static void print_sentence(const struct ch_display *display, const char *label, const char *text)
{
	size_t room = ch_display_room(display, NOTE_INDENT);
	for (; *text; label = "") {
		size_t length = strlen(text);
		const char *space = length > room ? memrchr(text, ' ', room + 1) : NULL;
		length = space ? (size_t)(space - text) : length;
		start_note(display, label);
		printf("%.*s\n", (int)length, text);
		text += length + (space != NULL);
	}
}

// `label` is used up by the first row.
static void print_members(const struct ch_display *display, const struct ch_diff *diff,
                          const struct ch_tree_node *node, int64_t whole, int level,
                          const char **label)
{
	CH_FOR_EACH (child, &node->children) {
		struct ch_delta delta = ch_node_delta(diff->tree, *child);
		if (level >= SHOWN_LEVELS || delta.bytes <= whole / SHOWN_PARTS)
			continue;
		start_note(display, *label);
		*label = "";
		size_t column = NOTE_INDENT + ch_print_delta(display, delta) + printf("%*s", 2 * level, "");
		ch_print_named(display, column, (*child)->label, ch_node_type(*child), "", 0);
		print_members(display, diff, *child, whole, level + 1, label);
	}
}

static void print_list(const struct ch_display *display, const char *label,
                       const ch_named_deltas *list, size_t most)
{
	for (size_t i = 0; i < CH_MIN(list->count, most); i++) {
		const struct ch_named_delta *row = &list->items[i];
		if (row->delta.bytes < list->items[0].delta.bytes / SHOWN_PARTS / SHOWN_PARTS)
			break;
		start_note(display, i ? "" : label);
		ch_print_named(display, NOTE_INDENT + ch_print_delta(display, row->delta), row->name, "",
		               "", 0);
	}
}

static void print_headline(const struct ch_display *display, const struct ch_diff *diff,
                           const struct ch_suspect *suspect)
{
	bool is_prime = suspect == diff->suspects.items;
	const char *label = is_prime ? "Prime suspect:" : "Also:         ";
	CH_AUTO_TEXT rest = {0};
	if (*suspect->source.file)
		ch_text_format(&rest, " (%s:%u)", ch_base_name(suspect->source.file), suspect->source.line);
	ch_text_format(&rest, ", %s of the growth",
	               ch_percent_figure(suspect->weight, diff->growth).text);
	CH_AUTO_FREE char *name = ch_shorten_templates(
	    suspect->name, ch_display_room(display, strlen(label) + 1 + rest.length));
	putchar('\n');
	ch_print(display, is_prime ? CH_BOLD : CH_PLAIN, "%s %s", label, name);
	puts(ch_text_string(&rest));
}

static void print_growth(const struct ch_display *display, const struct ch_diff *diff,
                         const struct ch_suspect *suspect)
{
	CH_AUTO_FREE char *figures = ch_suspect_figures(suspect);
	start_note(display, "grew by");
	ch_print(display, CH_RED, "%s", figures);
	if (ch_diff_has_trends(diff))
		printf(", %s", ch_trend_name(suspect->trend));
	putchar('\n');
}

static void print_confidence(const struct ch_display *display, const struct ch_suspect *suspect)
{
	struct ch_reason_words words = ch_reason_words[suspect->reason];
	if (!words.code) {
		print_note(display, "confidence", ch_suspect_confidence(suspect));
		return;
	}
	CH_AUTO_FREE char *why = ch_format("guess: %s", words.why);
	print_sentence(display, "confidence", why);
	print_sentence(display, "to settle", words.remedy);
}

static void print_suspect(const struct ch_display *display, const struct ch_diff *diff,
                          const struct ch_suspect *suspect)
{
	print_headline(display, diff, suspect);
	print_growth(display, diff, suspect);
	print_note(display, "type", suspect->declared_type);
	print_confidence(display, suspect);
	if (*suspect->library) {
		CH_AUTO_FREE char *library =
		    ch_format("%s, which has no debug information", suspect->library);
		print_note(display, "inside", library);
	}
	print_note(display, "in pool", suspect->pool);
	print_note(display, "allocated", suspect->site);
	const char *label = "beneath";
	if (suspect->node)
		print_members(display, diff, suspect->node, suspect->delta.bytes, 0, &label);
	const ch_named_deltas *grew = &suspect->grew;
	if (suspect->kind == CH_SUSPECT_FREE)
		print_list(display, "arenas", grew, SHOWN_ARENAS);
	else if (grew->count != 1 || strcmp(grew->items[0].name, suspect->name) != 0)
		print_list(display, suspect->node ? "by type" : "mappings", grew, SHOWN_TYPES);
	print_list(display, "pinned by", &suspect->pinners, SHOWN_TYPES);
}

static void print_new_blocks(const struct ch_display *display, const struct ch_snapshot *snapshot,
                             const struct ch_new_sample *sample)
{
	start_note(display, "new");
	if (sample->all.count)
		printf("%s in %s, such as\n", ch_size_figure(sample->all.bytes).text,
		       ch_blocks_figure(sample->all.count).text);
	else
		puts("no block; each has the address, size and type of an old one");
	for (size_t i = 0; i < sample->example_count; i++) {
		start_note(display, "");
		ch_print_block(display, snapshot, sample->examples[i]);
		putchar('\n');
	}
}

void ch_print_suspects(const struct ch_display *display, const struct ch_diff *diff,
                       const struct ch_new_samples *samples)
{
	bool has_blocks = false;
	for (size_t i = 0; i < CH_MIN(diff->suspects.count, CH_SHOWN_SUSPECTS); i++) {
		const struct ch_suspect *suspect = &diff->suspects.items[i];
		print_suspect(display, diff, suspect);
		has_blocks |= suspect->node && !diff->has_profile;
		if (suspect->node && !samples->obstacle)
			print_new_blocks(display, samples->snapshot, &samples->by_suspect[i]);
	}
	if (!has_blocks)
		return;
	CH_AUTO_FREE char *note =
	    samples->obstacle
	        ? ch_format("new blocks are not known: %s", samples->obstacle)
	        : ch_strdup(
	              "a block that reuses an old one's address, size and type is not seen as new");
	putchar('\n');
	print_sentence(display, "note", note);
}
