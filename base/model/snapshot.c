#include "base/model/snapshot.h"

struct ch_snapshot *ch_snapshot_create(void)
{
	struct ch_snapshot *snapshot = CH_NEW(struct ch_snapshot);
	CH_PUSH(&snapshot->owners, (struct ch_owner){.kind = CH_OWNER_PROCESS});
	return snapshot;
}

void ch_edges_release(struct ch_edges *edges)
{
	free(edges->first);
	free(edges->target);
	free(edges->offset);
	free(edges->via);
	free(edges->owning_edge);
	free(edges->is_weak);
	*edges = (struct ch_edges){0};
}

void ch_extent_add(struct ch_extent *sum, struct ch_extent more)
{
	sum->bytes += more.bytes;
	sum->held += more.held;
	sum->used += more.used;
}

void ch_usage_add(struct ch_usage *sum, const struct ch_usage *more)
{
	ch_tally_add(&sum->live, more->live);
	ch_tally_add(&sum->cached, more->cached);
	ch_tally_add(&sum->free, more->free);
	sum->returned += more->returned;
	sum->released += more->released;
	ch_tally_add(&sum->pinned, more->pinned);
}

void ch_pinner_add(struct ch_pinner *sum, const struct ch_pinner *more)
{
	ch_tally_add(&sum->blocks, more->blocks);
	sum->pinned += more->pinned;
}

void ch_snapshot_destroy(struct ch_snapshot *snapshot)
{
	if (!snapshot)
		return;
	CH_FOR_EACH (thread, &snapshot->threads)
		CH_ARRAY_RELEASE(&thread->frames);
	CH_ARRAY_RELEASE(&snapshot->threads);
	CH_ARRAY_RELEASE(&snapshot->allocators);
	CH_ARRAY_RELEASE(&snapshot->modules);
	CH_ARRAY_RELEASE(&snapshot->owners);
	CH_ARRAY_RELEASE(&snapshot->rows);
	CH_ARRAY_RELEASE(&snapshot->outside_rows);
	CH_ARRAY_RELEASE(&snapshot->slabs);
	CH_ARRAY_RELEASE(&snapshot->sizes);
	CH_ARRAY_RELEASE(&snapshot->hint_wishes);
	CH_ARRAY_RELEASE(&snapshot->account.mappings);
	CH_ARRAY_RELEASE(&snapshot->account.regions);
	CH_ARRAY_RELEASE(&snapshot->fragmentation.classes);
	CH_ARRAY_RELEASE(&snapshot->fragmentation.arenas);
	CH_ARRAY_RELEASE(&snapshot->fragmentation.pinners);
	CH_ARRAY_RELEASE(&snapshot->sites.calls);
	CH_ARRAY_RELEASE(&snapshot->sites.rows);
	free(snapshot->sites.call_of_block);
	ch_warnings_release(&snapshot->warnings);
	ch_names_release(&snapshot->names);
	ch_blocks_release(&snapshot->live);
	ch_blocks_release(&snapshot->free);
	ch_edges_release(&snapshot->edges);
	free(snapshot->row);
	free(snapshot);
}

void ch_owner_path_extend(struct ch_text *path, const char *label)
{
	if (path->length && label[0] != '.' && label[0] != '[')
		ch_text_add(path, " → ");
	ch_text_add(path, label);
}

void ch_owner_path(const struct ch_snapshot *snapshot, uint32_t owner, struct ch_text *path)
{
	ch_name labels[CH_MAX_OWNER_DEPTH];
	size_t depth = 0;
	for (; owner && depth < CH_MAX_OWNER_DEPTH; owner = snapshot->owners.items[owner].parent)
		labels[depth++] = snapshot->owners.items[owner].label;
	ch_text_truncate(path, 0);
	while (depth)
		ch_owner_path_extend(path, ch_snapshot_text(snapshot, labels[--depth]));
}
