#include "src/render/text/block.h"

#include "base/units.h"
#include "src/render/text/print.h"

#include <inttypes.h>
#include <stdio.h>

enum {
	USUAL_REFERRERS = 10,
	USUAL_FRAMES = 16,
	BESIDE_TYPE = 64, // the columns that the rest of a block's line usually takes
};

static void print_extent(const struct ch_display *display, const struct ch_snapshot *snapshot,
                         const struct ch_row *row, struct ch_range extent)
{
	printf("0x%" PRIx64 "  ", extent.start);
	ch_print_name(display, CH_PLAIN, BESIDE_TYPE, ch_row_type(snapshot, row));
	printf(", %s", ch_size_figure(extent.end - extent.start).text);
}

void ch_print_block(const struct ch_display *display, const struct ch_snapshot *snapshot,
                    ch_block block)
{
	const struct ch_row *row = ch_row_of(snapshot, block);
	print_extent(display, snapshot, row, ch_shown_extent(snapshot, block));
	if (row->objects)
		printf(" in %s", ch_snapshot_text(snapshot, row->pool));
}

void ch_print_slab(const struct ch_display *display, const struct ch_snapshot *snapshot,
                   const struct ch_snapshot_slab *slab)
{
	const struct ch_row *row = ch_snapshot_row(snapshot, slab->row);
	fputs("slab       ", stdout);
	print_extent(display, snapshot, row, slab->extent);
	printf(" of %s, %s%s\n", ch_snapshot_text(snapshot, row->pool), ch_state_name(row->state),
	       slab->row < snapshot->rows.count ? "" : ", outside malloc");
	ch_print_owner(display, snapshot, "  held by  ", row->owner);
}

void ch_print_owner(const struct ch_display *display, const struct ch_snapshot *snapshot,
                    const char *prefix, uint32_t index)
{
	const struct ch_owner *owner = &snapshot->owners.items[index];
	CH_AUTO_TEXT path = {0};
	ch_print_named(display, printf("%s", prefix), ch_owner_name(snapshot, index, &path),
	               ch_snapshot_text(snapshot, owner->declared_type),
	               ch_snapshot_text(snapshot, owner->file), owner->line);
}

void ch_print_stack(const struct ch_display *display, const struct ch_snapshot *snapshot,
                    ch_block block)
{
	const struct ch_sites *sites = &snapshot->sites;
	if (!sites->call_of_block)
		return;
	uint32_t call = ch_call_of(snapshot, block);
	if (!call) {
		printf("allocated  (%s)\n", sites->sampling_period ? "not sampled" : "not recorded");
		return;
	}
	size_t depth = 0, shown = ch_display_rows(display, SIZE_MAX, USUAL_FRAMES);
	for (; call; call = sites->calls.items[call].caller, depth++) {
		CH_AUTO_TEXT name = {0};
		if (depth < shown)
			ch_print_named(display, printf("%-11s", depth ? "" : "allocated"),
			               ch_call_name(snapshot, call, true, &name), "", "", 0);
	}
	if (depth > shown)
		ch_print(display, CH_DIM, "%-11s(%zu more; -n 0 shows all)\n", "", depth - shown);
}

void ch_print_referrers(const struct ch_display *display, const struct ch_snapshot *snapshot,
                        const ch_edge_list *referrers)
{
	size_t shown = ch_display_rows(display, referrers->count, USUAL_REFERRERS);
	for (size_t i = 0; i < shown; i++) {
		uint32_t edge = referrers->items[i];
		ch_block source = ch_edge_source(snapshot, edge);
		if (source != CH_NO_BLOCK) {
			fputs("  ", stdout);
			ch_print_block(display, snapshot, source);
			printf(", at +%" PRIu64 ":", ch_edge_offset(snapshot, edge));
		}
		ch_print_owner(display, snapshot, "  ", snapshot->edges.via[edge]);
	}
	if (shown < referrers->count)
		printf("  (%s more)\n", ch_count_figure(referrers->count - shown).text);
}
