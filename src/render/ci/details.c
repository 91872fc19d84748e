#include "src/render/ci/details.h"

#include "base/units.h"
#include "src/query/groups.h"
#include "src/query/views.h"

#include <inttypes.h>
#include <string.h>

enum {
	SHOWN_FRAMES = 32,
	SHOWN_GROUPS = 5
};

void ch_details_add_stack(struct ch_text *details, const struct ch_snapshot *snapshot)
{
	size_t count = snapshot->threads.count ? snapshot->threads.items[0].frames.count : 0;
	ch_text_add(details, count ? "stack\n" : "stack      unknown\n");
	for (size_t i = 0; i < CH_MIN(count, SHOWN_FRAMES); i++) {
		const struct ch_snapshot_frame *frame = &snapshot->threads.items[0].frames.items[i];
		ch_text_format(details, "  #%-3zu %s", i,
		               frame->function ? ch_snapshot_text(snapshot, frame->function) : "?");
		if (frame->file)
			ch_text_format(details, "  %s:%u",
			               ch_base_name(ch_snapshot_text(snapshot, frame->file)), frame->line);
		else if (frame->module)
			ch_text_format(details, "  in %s", ch_snapshot_text(snapshot, frame->module));
		ch_text_add(details, "\n");
	}
	if (count > SHOWN_FRAMES)
		ch_text_format(details, "  (%s more)\n", ch_count_figure(count - SHOWN_FRAMES).text);
}

static void add_tally(struct ch_text *details, const char *label, struct ch_tally tally)
{
	ch_text_format(details, "%-10s %s in %s\n", label, ch_size_figure(tally.bytes).text,
	               ch_blocks_figure(tally.count).text);
}

static void add_objects(struct ch_text *details, const char *label, struct ch_tally objects,
                        const char *remark)
{
	if (objects.count)
		ch_text_format(details, "%-10s %s in %s%s\n", label, ch_size_figure(objects.bytes).text,
		               ch_mixed_figure((struct ch_mixed_tally){.objects = objects.count}).text,
		               remark);
}

void ch_details_add_row(struct ch_text *details, const char *name, struct ch_mixed_tally tally)
{
	ch_text_format(details, "%10s %11s  %s", ch_size_figure(tally.bytes).text,
	               ch_count_figure(tally.count).text, name);
	if (tally.objects)
		ch_text_format(details, " (%s)",
		               ch_mixed_figure((struct ch_mixed_tally){.objects = tally.objects}).text);
	ch_text_add(details, "\n");
}

static void add_groups(struct ch_text *details, const struct ch_groups *groups, const char *unit,
                       const char *heading)
{
	if (groups->list.count)
		ch_text_format(details, "\n%10s %11s  %s\n", "bytes", unit, heading);
	for (size_t i = 0; i < CH_MIN(groups->list.count, SHOWN_GROUPS); i++) {
		const struct ch_group *group = &groups->list.items[i];
		ch_details_add_row(details, group->name, ch_mixed(group->tally, group->objects));
	}
}

void ch_details_add_heap(struct ch_text *details, const struct ch_snapshot *snapshot)
{
	struct ch_totals totals = ch_totals_of(snapshot);
	if (totals.has_heap)
		add_tally(details, "live heap", totals.live);
	else
		ch_text_add(details, "live heap  unknown: no heap could be read\n");
	add_objects(details, "pooled", totals.pooled, "");
	if (totals.has_verdict)
		add_tally(details, "leaked", totals.leaked);
	else if (totals.has_blocks)
		ch_text_add(details, "leaked     unknown, since the result is partial\n");
	add_objects(details, "in pools", totals.pooled_leaked, " leaked");
	CH_FOR_EACH (warning, &snapshot->warnings)
		ch_text_format(details, "warning    %s [%s]\n", warning->message, warning->code);
	CH_AUTO(ch_groups) *owners = ch_groups_of_roots(snapshot);
	add_groups(details, owners, "blocks", ch_key_names[CH_KEY_OWNER]);
	CH_AUTO(ch_groups) *types = ch_groups_create(snapshot, CH_KEY_TYPE);
	add_groups(details, types, "blocks", ch_key_names[CH_KEY_TYPE]);
	CH_AUTO(ch_groups) *sites = ch_groups_create(snapshot, CH_KEY_SITE);
	add_groups(details, sites, "blocks", ch_key_names[CH_KEY_SITE]);
	CH_AUTO(ch_view) *view = ch_view_of_outside(snapshot);
	CH_AUTO(ch_groups) *outside = ch_groups_of_roots(&view->snapshot);
	add_groups(details, outside, "slabs", "owner, in pools outside malloc");
}

static void add_line(struct ch_text *details, const char *prefix, const char *text)
{
	ch_text_add(details, prefix);
	ch_text_add_safe(details, text, strlen(text));
	ch_text_add(details, "\n");
}

void ch_details_add_event(struct ch_text *details, const struct ch_event *event,
                          const struct ch_snapshot *snapshot)
{
	if (event->cause != CH_CAUSE_INTERVAL) {
		CH_AUTO_FREE char *headline = ch_event_headline(event);
		add_line(details, "coreheap: ", headline);
		if (snapshot->has_fault_address)
			ch_text_format(details, "fault at   0x%" PRIx64 "\n", snapshot->fault_address);
		if (event->cause != CH_CAUSE_EXIT)
			ch_details_add_stack(details, snapshot);
		ch_details_add_heap(details, snapshot);
	}
	if (event->is_saved)
		add_line(details, "coreheap: wrote ", event->path);
}
