#include "src/query/sites.h"

#include <inttypes.h>
#include <string.h>

const char *ch_call_name(const struct ch_snapshot *snapshot, uint32_t call, bool by_line,
                         struct ch_text *name)
{
	ch_text_truncate(name, 0);
	const struct ch_call *known = &snapshot->sites.calls.items[call];
	const struct ch_snapshot_frame *frame = &known->frame;
	if (!call)
		ch_text_add(name, "(no recorded site)");
	else if (frame->function)
		ch_text_add(name, ch_snapshot_text(snapshot, frame->function));
	else if (frame->module)
		ch_text_format(name, "%s+0x%" PRIx64, ch_snapshot_text(snapshot, frame->module),
		               known->offset);
	else
		ch_text_format(name, "0x%" PRIx64, frame->pc);
	if (call && by_line && frame->file)
		ch_text_format(name, " (%s:%u)", ch_base_name(ch_snapshot_text(snapshot, frame->file)),
		               frame->line);
	return ch_text_string(name);
}

ch_name *ch_name_calls(const struct ch_snapshot *snapshot, struct ch_site_view view,
                       struct ch_names *names)
{
	ch_name *named = ch_alloc(snapshot->sites.calls.count, sizeof(*named));
	CH_AUTO_TEXT name = {0};
	for (size_t call = 0; call < snapshot->sites.calls.count; call++)
		named[call] = ch_names_add(names, ch_call_name(snapshot, call, view.by_line, &name));
	return named;
}

static int by_bytes(const void *left, const void *right)
{
	const struct ch_site_sum *a = left, *b = right;
	int order = ch_compare_largest(a->flat, "", b->flat, "");
	return order ? order : ch_compare_largest(a->cumulative, a->name, b->cumulative, b->name);
}

static int by_blocks(const void *left, const void *right)
{
	const struct ch_site_sum *a = left, *b = right;
	if (a->flat.count != b->flat.count)
		return CH_COMPARE(b->flat.count, a->flat.count);
	return a->cumulative.count != b->cumulative.count
	           ? CH_COMPARE(b->cumulative.count, a->cumulative.count)
	           : by_bytes(a, b);
}

struct ch_site_table *ch_site_table_create(const struct ch_snapshot *snapshot,
                                           struct ch_site_view view)
{
	struct ch_site_table *table = CH_NEW(struct ch_site_table);
	const struct ch_call *calls = snapshot->sites.calls.items;
	CH_AUTO_FREE ch_name *named = ch_name_calls(snapshot, view, &table->names);
	CH_FOR_EACH (name, &table->names.strings)
		CH_PUSH(&table->list, (struct ch_site_sum){.name = *name});
	// The last row that each name has counted: a recursive function is in a stack many times.
	CH_AUTO_FREE const struct ch_site_row **counted = ch_alloc(table->list.count, sizeof(*counted));
	CH_FOR_EACH (row, &snapshot->sites.rows) {
		struct ch_tally tally = ch_site_tally(row, view);
		uint32_t call = ch_allocating_call(snapshot, row->call, view);
		ch_tally_add(&table->total, tally);
		ch_tally_add(&table->list.items[named[call] - 1].flat, tally);
		do {
			size_t at = named[call] - 1;
			if (counted[at] != row)
				ch_tally_add(&table->list.items[at].cumulative, tally);
			counted[at] = row;
			table->list.items[at].frame = &calls[call].frame;
		} while ((call = calls[call].caller));
	}
	size_t kept = 0;
	CH_FOR_EACH (sum, &table->list) {
		if (sum->cumulative.count || sum->cumulative.bytes)
			table->list.items[kept++] = *sum;
	}
	table->list.count = kept;
	CH_SORT(&table->list, by_bytes);
	return table;
}

void ch_site_table_rank_by_blocks(struct ch_site_table *table)
{
	CH_SORT(&table->list, by_blocks);
}

void ch_site_table_destroy(struct ch_site_table *table)
{
	if (!table)
		return;
	CH_ARRAY_RELEASE(&table->list);
	ch_names_release(&table->names);
	free(table);
}
