// Names are compared once for each row of the snapshot. The blocks are never all sorted: a
// quickselect brings those of the page together, and only they are.
#include "src/query/block_page.h"

#include "src/query/totals.h"

#include <string.h>

enum verdict {
	FAILS,
	PASSES,
	PASSES_BY_ADDRESS, // if the search is for the block's address
};

struct row_facts {
	enum verdict verdict;
	uint32_t rank; // of the name that is sorted by
};

struct entry {
	uint64_t key;
	uint32_t position; // in order of address
	uint32_t id;
};

const struct ch_snapshot_slab *ch_slab_of_id(const struct ch_snapshot *snapshot, uint32_t id)
{
	return id < snapshot->live.count ? NULL : &snapshot->slabs.items[id - snapshot->live.count];
}

struct ch_mixed_tally ch_retained_by_id(const struct ch_snapshot *snapshot,
                                        const struct ch_catalog *catalog, uint32_t id)
{
	const struct ch_snapshot_slab *slab = ch_slab_of_id(snapshot, id);
	ch_block block = slab ? ch_first_part(snapshot, slab) : id;
	return block == CH_NO_BLOCK ? ch_mixed_of_slab(snapshot, slab)
	                            : ch_catalog_retained(catalog, block);
}

static bool is_under(const char *path, const char *owner)
{
	if (!ch_starts_with(path, owner))
		return false;
	const char *rest = path + strlen(owner);
	return !*rest || *rest == '.' || *rest == '[' || ch_starts_with(rest, " → ");
}

static enum verdict judge(const struct ch_block_query *query, const struct ch_row *row,
                          const char *type, const char *owner)
{
	if ((query->type && strcmp(type, query->type) != 0) ||
	    (query->owner && strcmp(owner, query->owner) != 0) ||
	    (query->under && !is_under(owner, query->under)) ||
	    (row->objects && !query->type && !query->owner && !query->under))
		return FAILS;
	return !query->search || strcasestr(type, query->search) || strcasestr(owner, query->search) ||
	               strcasestr(ch_state_name(row->state), query->search)
	           ? PASSES
	           : PASSES_BY_ADDRESS;
}

static int by_text(const void *left, const void *right, void *names)
{
	return strcmp(ch_names_text(names, *(const ch_name *)left),
	              ch_names_text(names, *(const ch_name *)right));
}

// Replaces each name with its place in the alphabet.
static void rank_names(struct ch_names *names, struct row_facts *rows, size_t row_count)
{
	size_t count = names->strings.count + 1;
	CH_AUTO_FREE ch_name *sorted = ch_alloc(count, sizeof(*sorted));
	CH_AUTO_FREE uint32_t *ranks = ch_alloc(count, sizeof(*ranks));
	for (size_t i = 0; i < count; i++)
		sorted[i] = i;
	qsort_r(sorted, count, sizeof(*sorted), by_text, names);
	for (size_t i = 0; i < count; i++)
		ranks[sorted[i]] = i;
	for (size_t i = 0; i < row_count; i++)
		rows[i].rank = ranks[rows[i].rank];
}

static struct row_facts *judge_rows(const struct ch_snapshot *snapshot,
                                    const struct ch_block_query *query)
{
	size_t count = ch_snapshot_row_count(snapshot);
	struct row_facts *rows = ch_alloc(count, sizeof(*rows));
	struct ch_names names = {0};
	CH_AUTO_TEXT path = {0};
	for (size_t i = 0; i < count; i++) {
		const struct ch_row *row = ch_snapshot_row(snapshot, i);
		const char *const texts[CH_ORDER_COUNT] = {
		    [CH_ORDER_TYPE] = ch_row_type(snapshot, row),
		    [CH_ORDER_OWNER] = ch_owner_name(snapshot, row->owner, &path),
		    [CH_ORDER_STATE] = ch_state_name(row->state),
		};
		rows[i].verdict = judge(query, row, texts[CH_ORDER_TYPE], texts[CH_ORDER_OWNER]);
		if (rows[i].verdict != FAILS && texts[query->order])
			rows[i].rank = ch_names_add(&names, texts[query->order]);
	}
	rank_names(&names, rows, count);
	ch_names_release(&names);
	return rows;
}

static bool starts_with_digits(uint64_t address, uint64_t digits)
{
	while (address > digits)
		address >>= 4;
	return address == digits;
}

static uint64_t key_of(const struct ch_snapshot *snapshot, const struct ch_catalog *catalog,
                       enum ch_block_order order, struct entry entry, uint32_t rank)
{
	const struct ch_snapshot_slab *slab = ch_slab_of_id(snapshot, entry.id);
	if (order == CH_ORDER_ADDRESS)
		return entry.position;
	if (order == CH_ORDER_RETAINED)
		return ch_retained_by_id(snapshot, catalog, entry.id).bytes;
	if (order != CH_ORDER_SIZE)
		return rank;
	struct ch_range extent = slab ? slab->extent : ch_shown_extent(snapshot, entry.id);
	return extent.end - extent.start;
}

// A slab comes before its objects, and stands for its parts.
static size_t gather(const struct ch_snapshot *snapshot, const struct ch_catalog *catalog,
                     const struct ch_block_query *query, struct entry *entries)
{
	CH_AUTO_FREE struct row_facts *rows = judge_rows(snapshot, query);
	uint64_t digits = 0;
	bool seeks_address = query->search && ch_address_parse(query->search, &digits) && digits;
	const struct ch_blocks *live = &snapshot->live;
	const struct ch_snapshot_slab *slabs = snapshot->slabs.items;
	size_t count = 0;
	for (size_t block = 0, slab = 0; block < live->count || slab < snapshot->slabs.count;) {
		bool is_slab = slab < snapshot->slabs.count &&
		               (block == live->count || slabs[slab].extent.start <= live->address[block]);
		uint32_t row = is_slab ? slabs[slab].row : snapshot->row[block];
		uint64_t address = is_slab ? slabs[slab].extent.start : live->address[block];
		struct entry entry = {.position = count, .id = is_slab ? live->count + slab++ : block++};
		if (rows[row].verdict == FAILS ||
		    (rows[row].verdict == PASSES_BY_ADDRESS &&
		     !(seeks_address && starts_with_digits(address, digits))) ||
		    (!is_slab && ch_row_is_of_slabs(ch_snapshot_row(snapshot, row))) ||
		    (query->accepts && !query->accepts(query->context, entry.id)))
			continue;
		uint64_t key = key_of(snapshot, catalog, query->order, entry, rows[row].rank);
		entry.key = query->descends ? ~key : key;
		entries[count++] = entry;
	}
	return count;
}

static bool precedes(struct entry a, struct entry b)
{
	return a.key < b.key || (a.key == b.key && a.position < b.position);
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	return precedes(*a, *b) ? -1 : precedes(*b, *a);
}

// Brings the `wanted` first entries to the front, in any order.
static void select_first(struct entry *entries, size_t count, size_t wanted)
{
	for (ptrdiff_t low = 0, high = (ptrdiff_t)count - 1, at = (ptrdiff_t)wanted;
	     low < at && at <= high;) {
		// At random, so that no heap's layout makes it slow.
		struct entry pivot = entries[low + random() % (high - low + 1)];
		ptrdiff_t i = low, j = high;
		while (i <= j) {
			while (precedes(entries[i], pivot))
				i++;
			while (precedes(pivot, entries[j]))
				j--;
			if (i > j)
				break;
			struct entry moved = entries[i];
			entries[i++] = entries[j];
			entries[j--] = moved;
		}
		if (at <= j)
			high = j;
		else
			low = i;
	}
}

struct ch_block_page *ch_block_page_create(const struct ch_snapshot *snapshot,
                                           const struct ch_catalog *catalog,
                                           const struct ch_block_query *query)
{
	struct ch_block_page *page = CH_NEW(struct ch_block_page);
	CH_AUTO_FREE struct entry *entries =
	    ch_alloc_column(snapshot->live.count + snapshot->slabs.count, sizeof(*entries));
	page->total = gather(snapshot, catalog, query, entries);
	size_t first = CH_MIN(query->offset, page->total);
	size_t end = first + CH_MIN(query->limit, page->total - first);
	select_first(entries, page->total, end);
	select_first(entries, end, first);
	qsort(entries + first, end - first, sizeof(*entries), compare_entries);
	for (size_t i = first; i < end; i++)
		CH_PUSH(&page->ids, entries[i].id);
	return page;
}

void ch_block_page_destroy(struct ch_block_page *page)
{
	if (!page)
		return;
	CH_ARRAY_RELEASE(&page->ids);
	free(page);
}
