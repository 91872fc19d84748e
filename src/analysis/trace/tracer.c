#include "src/analysis/trace/tracer.h"

struct ch_tracer *ch_tracer_create(const struct ch_process *process, const struct ch_index *index,
                                   struct ch_symbols *symbols, struct ch_names *names,
                                   const ch_hints *hints, bool records_edges)
{
	size_t count = index->blocks->count;
	struct ch_tracer *tracer = CH_NEW(struct ch_tracer);
	ch_typer_init(&tracer->typer, process, index, symbols, names);
	ch_owners_init(&tracer->owners, names);
	tracer->index = index;
	tracer->word = process->cpu->word_size;
	tracer->address_mask = process->cpu->address_mask;
	tracer->hints = hints;
	tracer->hint_used = ch_alloc(hints ? hints->count : 0, sizeof(*tracer->hint_used));
	tracer->marks = ch_alloc_column(count, sizeof(*tracer->marks));
	tracer->records_edges = records_edges;
	if (records_edges)
		tracer->owning_edge = ch_alloc_column(count, sizeof(*tracer->owning_edge));
	CH_PUSH(&tracer->classes, NULL);
	return tracer;
}

void ch_tracer_destroy(struct ch_tracer *tracer)
{
	if (!tracer)
		return;
	ch_stationery_release(&tracer->stationery);
	CH_ARRAY_RELEASE(&tracer->queues);
	CH_ARRAY_RELEASE(&tracer->agenda);
	CH_ARRAY_RELEASE(&tracer->classes);
	CH_ARRAY_RELEASE(&tracer->edges);
	CH_ARRAY_RELEASE(&tracer->watched_values);
	ch_map_release(&tracer->classes_by_hash);
	ch_map_release(&tracer->verdicts);
	ch_map_release(&tracer->doubted);
	ch_map_release(&tracer->learnt_ranks);
	ch_map_release(&tracer->chains_by_place);
	CH_ARRAY_RELEASE(&tracer->chains);
	ch_map_release(&tracer->visited);
	ch_map_release(&tracer->scopes);
	ch_map_release(&tracer->offset_nodes);
	ch_map_release(&tracer->managers);
	CH_ARRAY_RELEASE(&tracer->undecoded);
	ch_map_release(&tracer->undecoded_ids);
	ch_owners_release(&tracer->owners);
	ch_typer_release(&tracer->typer);
	ch_arena_release(&tracer->arena);
	free(tracer->hint_used);
	free(tracer->marks);
	free(tracer->owning_edge);
	free(tracer);
}

void ch_tracer_restart(struct ch_tracer *tracer)
{
	for (size_t i = 0; i < tracer->index->blocks->count; i++)
		tracer->marks[i] = tracer->marks[i] >> CH_CLASS_BITS << CH_CLASS_BITS;
	for (size_t i = 1; i < tracer->classes.count; i++)
		tracer->classes.items[i]->count = tracer->classes.items[i]->waste = 0;
	ch_map_release(&tracer->visited);
	tracer->watched_values.count = 0;
	tracer->last_watched = (struct ch_range){0};
	tracer->typer.lessons = tracer->list_steps = 0;
	tracer->edges.count = tracer->claimed = tracer->upsets = tracer->distance = 0;
}
