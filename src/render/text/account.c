#include "src/render/text/account.h"

#include "src/query/memory.h"
#include "src/render/text/print.h"
#include "src/render/wording.h"

#include <stdio.h>

enum {
	SHOWN_MAPPINGS = 3
};

static void print_row(const struct ch_display *display, enum ch_style style,
                      struct ch_extent extent, uint64_t whole, const char *label)
{
	ch_print(display, style, "%10s %6s %11s  %s\n", ch_size_figure(extent.bytes).text,
	         whole ? ch_percent_figure(extent.bytes, whole).text : "",
	         ch_size_figure(extent.held).text, label);
}

static void print_mappings(const struct ch_display *display, const struct ch_snapshot *snapshot,
                           enum ch_use use)
{
	size_t left = ch_display_rows(display, snapshot->account.mappings.count, SHOWN_MAPPINGS);
	CH_FOR_EACH (mapping, &snapshot->account.mappings) {
		if (mapping->use != use || !left)
			continue;
		left--;
		CH_AUTO_FREE char *name = ch_mapping_name(snapshot, mapping);
		CH_AUTO_FREE char *label = ch_format("  %s", name);
		print_row(display, CH_DIM, mapping->extent, 0, label);
	}
}

void ch_print_account(const struct ch_display *display, const struct ch_snapshot *snapshot)
{
	const struct ch_account *account = &snapshot->account;
	if (!account->is_known) {
		puts("memory     unknown: this input does not list the process's mappings");
		return;
	}
	CH_AUTO_FREE char *summary = ch_account_summary(snapshot);
	ch_print(display, CH_BOLD, "memory     %s\n", summary);
	ch_print(display, CH_DIM, "\n%10s %6s %11s  use\n", "bytes", "share", "in the dump");
	struct ch_extent total = ch_account_total(account);
	for (enum ch_use use = 0; use < CH_USE_RESERVED; use++) {
		if (ch_use_is_known(snapshot, use) && (use != CH_USE_UNWALKED || account->uses[use].bytes))
			print_row(display, CH_PLAIN, account->uses[use], total.bytes, ch_use_names[use].label);
		print_mappings(display, snapshot, use);
	}
	print_row(display, CH_BOLD, total, 0, "total");
	print_row(display, CH_PLAIN, account->uses[CH_USE_RESERVED], 0,
	          ch_use_names[CH_USE_RESERVED].label);
}
