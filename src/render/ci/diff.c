#include "src/render/ci/diff.h"

#include "src/render/diff_wording.h"

enum {
	SHOWN_SUSPECTS = 5,
	SHOWN_TYPES = 3,
	SHOWN_HINTS = 3,
	SHOWN_CHANGES = 15,
};

static void add_footprint(struct ch_text *details, const struct ch_footprint *footprint)
{
	if (!footprint->is_known)
		return;
	ch_text_format(details, "%11s %11s  memory\n", "used", "mapped");
	for (enum ch_memory_part part = 0; part <= CH_PART_COUNT; part++) {
		bool is_total = part == CH_PART_COUNT;
		struct ch_extent_delta delta = is_total ? footprint->total : footprint->parts[part];
		struct ch_figure used = ch_size_delta_figure(delta.used);
		if (is_total || delta.mapped || (footprint->has_used && delta.used))
			ch_text_format(details, "%11s %11s  %s\n", footprint->has_used ? used.text : "unknown",
			               ch_size_delta_figure(delta.mapped).text,
			               is_total ? "the whole process" : ch_part_labels[part]);
	}
	ch_text_add(details, "\n");
}

static void add_list(struct ch_text *details, const char *label, const ch_named_deltas *list,
                     size_t most)
{
	for (size_t i = 0; i < CH_MIN(list->count, most); i++)
		ch_text_format(details, "%s: %s, %s\n", label, list->items[i].name,
		               ch_size_delta_figure(list->items[i].delta.bytes).text);
}

static void add_suspect(struct ch_text *details, const struct ch_diff *diff,
                        const struct ch_suspect *suspect)
{
	CH_AUTO_FREE char *figures = ch_suspect_figures(suspect);
	ch_text_format(details, "suspect: %s, %s\n  %s, %s of the growth, %s", suspect->name, figures,
	               ch_suspect_kind_names[suspect->kind],
	               ch_percent_figure(suspect->weight, diff->growth).text,
	               ch_suspect_confidence(suspect));
	if (*suspect->source.file)
		ch_text_format(details, " (%s:%u)", ch_base_name(suspect->source.file),
		               suspect->source.line);
	ch_text_add(details, "\n");
	struct ch_reason_words words = ch_reason_words[suspect->reason];
	if (words.code)
		ch_text_format(details, "  why a guess: %s\n  to settle: %s\n", words.why, words.remedy);
	if (*suspect->library)
		ch_text_format(details, "  inside: %s\n", suspect->library);
	if (*suspect->pool)
		ch_text_format(details, "  in pool: %s\n", suspect->pool);
	if (*suspect->site)
		ch_text_format(details, "  allocated: %s\n", suspect->site);
	add_list(details, "  grew", &suspect->grew, SHOWN_TYPES);
	add_list(details, "  pinned by", &suspect->pinners, SHOWN_TYPES);
}

static void add_rows(struct ch_text *details, const struct ch_diff *diff, bool is_outside)
{
	const ch_changes *rows = is_outside ? &diff->outside_rows : &diff->rows;
	if (rows->count)
		ch_text_format(details, "\n%11s %11s  %s%s\n", "bytes", is_outside ? "slabs" : "blocks",
		               ch_key_names[diff->key], is_outside ? ", in pools outside malloc" : "");
	for (size_t i = 0; i < CH_MIN(rows->count, SHOWN_CHANGES); i++) {
		const struct ch_change *row = &rows->items[i];
		ch_text_format(details, "%11s %11s  %s", ch_size_delta_figure(row->delta.bytes).text,
		               ch_count_delta_figure(row->delta.count).text, row->name);
		if (row->objects)
			ch_text_format(details, " (%s object%s)", ch_count_delta_figure(row->objects).text,
			               llabs(row->objects) == 1 ? "" : "s");
		ch_text_add(details, "\n");
	}
}

void ch_cases_add_diff(ch_cases *cases, const struct ch_diff *diff, const ch_warnings *warnings)
{
	CH_AUTO_TEXT details = {0};
	CH_FOR_EACH (warning, warnings)
		ch_text_format(&details, "warning: %s [%s]\n", warning->message, warning->code);
	add_footprint(&details, &diff->footprint);
	if (diff->moved.total.count)
		ch_text_format(&details, "moved: %s in %s only changed owner\n",
		               ch_size_figure(diff->moved.total.bytes).text,
		               ch_blocks_figure(diff->moved.total.count).text);
	for (size_t i = 0; i < CH_MIN(diff->suspects.count, SHOWN_SUSPECTS); i++)
		add_suspect(&details, diff, &diff->suspects.items[i]);
	add_list(&details, "worth a hint", &diff->hints, SHOWN_HINTS);
	add_rows(&details, diff, false);
	add_rows(&details, diff, true);
	CH_AUTO_TEXT message = {0};
	if (diff->has_heap)
		ch_text_format(&message, "%s -> %s", ch_size_figure(diff->live.before.bytes).text,
		               ch_size_figure(diff->live.after.bytes).text);
	else
		ch_text_add(&message, "no heap");
	if (diff->footprint.has_used)
		ch_text_format(&message, "; the whole process used %s -> %s",
		               ch_size_figure(diff->footprint.before.used).text,
		               ch_size_figure(diff->footprint.after.used).text);
	ch_cases_add(cases, "heap", CH_PASSED, "growth", ch_text_string(&message),
	             ch_text_string(&details));
}
