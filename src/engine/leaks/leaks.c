#include "src/engine/leaks/leaks.h"

static void excuse_allocator(const struct ch_type_catalog *catalog,
                             const struct ch_unreached *unreached)
{
	const struct ch_graph *graph = unreached->ownership->graph;
	CH_AUTO_FREE bool *is_own = ch_alloc(graph->types.count, sizeof(*is_own));
	bool has_any = false;
	for (size_t i = 0; i < graph->types.count; i++)
		has_any |= is_own[i] =
		    ch_patterns_match(catalog->name_lists[CH_NAMES_ALLOCATOR_OBJECTS],
		                      ch_names_text(catalog->names, graph->types.items[i].name));
	ch_block_list blocks = {0};
	for (ch_block block = 0; has_any && block < graph->blocks->count; block++) {
		if (graph->entries[block].is_unreached && is_own[ch_arrival_of(graph, block).type])
			CH_PUSH(&blocks, block);
	}
	ch_group_apart(unreached->grouper, "(allocator)", &blocks, CH_STATE_REACHABLE);
	CH_ARRAY_RELEASE(&blocks);
}

void ch_judge_unreached(struct ch_type_catalog *catalog, const struct ch_index *index,
                        const struct ch_typing *typing, struct ch_ownership *ownership,
                        bool is_complete, ch_warnings *warnings)
{
	struct ch_unreached unreached = {catalog->process, catalog->symbols, index, ownership,
	                                 ch_grouper_create(ownership)};
	if (unreached.grouper)
		excuse_allocator(catalog, &unreached);
	if (typing->parent_threads.count)
		ch_excuse_parent_threads(&unreached, &typing->parent_threads, warnings);
	if (!unreached.grouper)
		return;
	if (is_complete && ch_ungrouped_count(unreached.grouper))
		ch_excuse_calls_in_flight(&unreached, warnings);
	ch_group_leaks(unreached.grouper, is_complete);
}
