#include "src/render/text/why.h"

#include "base/units.h"
#include "src/render/shorten.h"
#include "src/render/text/block.h"
#include "src/render/text/print.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
	BESIDE_HOLDER = 48 // the columns that the rest of its line takes
};

// A word that no type explains keeps the owner of its block, which names a pointer further up. So
// does a link of a chain, but then the member is one of the block's own type.
static bool is_named_by_owner(const struct ch_snapshot *snapshot, uint32_t edge, const char *label)
{
	const struct ch_row *source = ch_row_of(snapshot, ch_edge_source(snapshot, edge));
	const char *type = ch_snapshot_text(snapshot, source->type);
	return *type && (snapshot->edges.via[edge] != source->owner ||
	                 (ch_starts_with(label, type) && label[strlen(type)] == '.'));
}

static void print_pointer(const struct ch_display *display, const struct ch_snapshot *snapshot,
                          uint32_t edge)
{
	const struct ch_edges *edges = &snapshot->edges;
	const char *label = ch_snapshot_text(snapshot, snapshot->owners.items[edges->via[edge]].label);
	fputs("   ", stdout);
	if (is_named_by_owner(snapshot, edge, label)) {
		CH_AUTO_FREE char *fitted = ch_shorten_templates(label, CH_LEAST_ROOM);
		ch_print(display, CH_DIM, "via %s, ", fitted);
	}
	ch_print(display, CH_DIM, "at +%" PRIu64, ch_edge_offset(snapshot, edge));
}

static void print_step(const struct ch_display *display, const struct ch_why *why,
                       const struct ch_step *step)
{
	const struct ch_snapshot *snapshot = why->snapshot;
	const struct ch_edges *edges = &snapshot->edges;
	bool is_from_block = step->edge < edges->first[snapshot->live.count];
	if (step->edge == UINT32_MAX)
		puts("  (no root)");
	else if (!is_from_block)
		ch_print_owner(display, snapshot, "  ", edges->via[step->edge]);
	fputs("  → ", stdout);
	ch_print_block(display, snapshot, step->block);
	if (step->count > 1)
		printf(", and %s more like it", ch_count_figure(step->count - 1).text);
	if (is_from_block)
		print_pointer(display, snapshot, step->edge);
	putchar('\n');
}

static void print_holders(const struct ch_display *display, const struct ch_why *why)
{
	CH_FOR_EACH (holder, &why->holders) {
		CH_AUTO_TEXT name = {0};
		putchar('\n');
		ch_print(display, CH_BOLD, "Held by ");
		ch_print_name(display, CH_BOLD, BESIDE_HOLDER,
		              ch_owner_name(why->snapshot, holder->owner, &name));
		if (why->block == CH_NO_BLOCK)
			printf(": %s in %s%s", ch_size_figure(holder->tally.bytes).text,
			       ch_mixed_figure(holder->tally).text, holder->path.count ? ", such as" : "");
		putchar('\n');

		CH_FOR_EACH (step, &holder->path)
			print_step(display, why, step);
		if (holder->path.count)
			ch_print_stack(display, why->snapshot, holder->example);
	}
	if (!ch_mixed_is_empty(why->rest))
		printf("\nOther owners hold %s in %s; -n 0 shows them.\n",
		       ch_size_figure(why->rest.bytes).text, ch_mixed_figure(why->rest).text);
}

void ch_print_why(const struct ch_display *display, const struct ch_why *why)
{
	if (why->slab) {
		ch_print_slab(display, why->snapshot, why->slab);
		ch_print_mixed(display, CH_PLAIN, "matching", why->matched, "");
	} else if (why->block == CH_NO_BLOCK) {
		ch_print_mixed(display, CH_PLAIN, "matching", why->matched, "");
	} else {
		fputs(ch_row_of(why->snapshot, why->block)->objects ? "object     " : "block      ",
		      stdout);
		ch_print_block(display, why->snapshot, why->block);
		printf(", %s\n", ch_state_name(ch_row_of(why->snapshot, why->block)->state));
	}
	ch_print_mixed(display, CH_BOLD, "retained", why->retained, "");
	ch_print_partial(display);
	print_holders(display, why);
	if (why->block == CH_NO_BLOCK)
		return;
	puts(why->referrers.count ? "\nAlso pointed to from" : "\nNothing else points to it.");
	ch_print_referrers(display, why->snapshot, &why->referrers);
}
