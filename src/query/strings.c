#include "src/query/strings.h"

#include "base/sort.h"
#include "src/query/totals.h"

#include <stddef.h>

enum {
	LONGEST_TEXT = 200
};

struct ranked {
	uint64_t key; // the lowest for the most waste
	uint32_t text;
};

static uint64_t waste_of(const struct ch_duplicate *text)
{
	return text->copies.bytes - text->smallest;
}

// Owners are numbered in no fixed order, so ties go by name.
static int by_bytes(const void *left, const void *right, void *context)
{
	const struct ch_snapshot *snapshot = context;
	const struct ch_string_owner *a = left, *b = right;
	if (a->copies.bytes != b->copies.bytes)
		return CH_COMPARE(b->copies.bytes, a->copies.bytes);
	CH_AUTO_TEXT first = {0};
	CH_AUTO_TEXT second = {0};
	int order = strcmp(ch_owner_name(snapshot, a->row->owner, &first),
	                   ch_owner_name(snapshot, b->row->owner, &second));
	return order ? order : strcmp(ch_row_type(snapshot, a->row), ch_row_type(snapshot, b->row));
}

static void sort_owners(struct ch_snapshot *snapshot, ch_string_owners *owners)
{
	if (owners->count > 1)
		qsort_r(owners->items, owners->count, sizeof(*owners->items), by_bytes, snapshot);
}

// Returns, for each text, 1 + the index of its row; or 0.
static uint32_t *add_rows(struct ch_analysis *analysis, const struct ch_duplicates *found,
                          size_t most_rows, bool is_full, struct ch_strings *strings)
{
	CH_ARRAY(struct ranked) ranks = {0};
	CH_FOR_EACH (text, &found->texts) {
		if (text->copies.count < 2)
			continue;
		CH_PUSH(&ranks, (struct ranked){CH_MAX_SUM - waste_of(text), text - found->texts.items});
		ch_tally_add(&strings->wasted, (struct ch_tally){text->copies.count - 1, waste_of(text)});
	}
	ch_sort_by_key(ranks.items, ranks.count, sizeof(*ranks.items), offsetof(struct ranked, key));
	strings->duplicated = ranks.count;
	uint32_t *row_of_text = ch_alloc_column(found->texts.count, sizeof(*row_of_text));
	for (size_t i = 0; i < CH_MIN(ranks.count, most_rows); i++) {
		const struct ch_duplicate *text = &found->texts.items[ranks.items[i].text];
		CH_AUTO_TEXT safe = {0};
		bool is_whole =
		    ch_duplicate_text(analysis, text, is_full ? UINT64_MAX : LONGEST_TEXT, &safe);
		CH_PUSH(&strings->rows,
		        (struct ch_string_row){
		            .text = ch_arena_strdup(&strings->arena, ch_text_string(&safe)),
		            .is_cut = !is_whole,
		            .length = text->length,
		            .encoding = text->width == 1   ? "utf-8"
		                        : text->width == 2 ? "utf-16"
		                                           : "utf-32",
		            .copies = text->copies,
		            .wasted = waste_of(text),
		            .example = ch_blocks_search(&strings->snapshot->live, text->address),
		        });
		row_of_text[ranks.items[i].text] = i + 1;
	}
	CH_ARRAY_RELEASE(&ranks);
	return row_of_text;
}

// The list of row 0 is that of all the waste.
static void add_copy(struct ch_strings *strings, struct ch_map *places, uint32_t number,
                     const struct ch_row *row, uint64_t size)
{
	const uint32_t key[] = {number, row->owner, row->type};
	union ch_value *place = ch_map_at(places, ch_hash_bytes(key, sizeof(key)));
	ch_string_owners *owners = number ? &strings->rows.items[number - 1].owners : &strings->owners;
	if (!place->number || place->number > owners->count) {
		CH_PUSH(owners, (struct ch_string_owner){.row = row});
		place->number = owners->count;
	}
	ch_tally_add(&owners->items[place->number - 1].copies, (struct ch_tally){1, size});
}

struct ch_strings *ch_strings_create(struct ch_analysis *analysis, size_t most_rows, bool is_full)
{
	struct ch_strings *strings = CH_NEW(struct ch_strings);
	const struct ch_snapshot *snapshot = strings->snapshot = analysis->snapshot;
	struct ch_duplicates found;
	ch_duplicates_find(analysis, &found);
	strings->all = found.strings;
	CH_AUTO_FREE uint32_t *row_of_text = add_rows(analysis, &found, most_rows, is_full, strings);
	CH_AUTO_FREE bool *has_kept = ch_alloc_column(found.texts.count, sizeof(*has_kept));
	CH_AUTO_MAP places = {0};
	for (ch_block block = 0; block < snapshot->live.count; block++) {
		uint32_t number = found.text_of_block[block];
		if (!number-- || found.texts.items[number].copies.count < 2)
			continue;
		const struct ch_row *row = ch_snapshot_row(snapshot, snapshot->row[block]);
		uint64_t size = ch_blocks_size(&snapshot->live, block);
		if (row_of_text[number])
			add_copy(strings, &places, row_of_text[number], row, size);
		if (has_kept[number] || size != found.texts.items[number].smallest)
			add_copy(strings, &places, 0, row, size);
		else
			has_kept[number] = true;
	}
	sort_owners(analysis->snapshot, &strings->owners);
	CH_FOR_EACH (row, &strings->rows)
		sort_owners(analysis->snapshot, &row->owners);
	ch_duplicates_release(&found);
	return strings;
}

void ch_strings_destroy(struct ch_strings *strings)
{
	if (!strings)
		return;
	CH_FOR_EACH (row, &strings->rows)
		CH_ARRAY_RELEASE(&row->owners);
	CH_ARRAY_RELEASE(&strings->rows);
	CH_ARRAY_RELEASE(&strings->owners);
	ch_arena_release(&strings->arena);
	free(strings);
}
