#include "src/engine/inspect.h"

#include "src/engine/fields.h"

static const char *keep(struct ch_inspection *inspection, const char *text)
{
	if (!text)
		return NULL;
	CH_AUTO_TEXT safe = {0};
	ch_text_add_safe(&safe, text, strlen(text));
	return ch_arena_strdup(&inspection->arena, ch_text_string(&safe));
}

static bool find_block(const struct ch_blocks *blocks, uint64_t address,
                       struct ch_inspection *inspection, ch_block *block)
{
	*block = ch_blocks_search(blocks, address);
	if (*block == CH_NO_BLOCK)
		return false;
	uint64_t start = blocks->address[*block];
	inspection->extent = (struct ch_range){start, start + ch_blocks_size(blocks, *block)};
	return true;
}

static bool find_allocator(const struct ch_heap *heap, uint64_t address,
                           struct ch_inspection *inspection)
{
	CH_FOR_EACH (allocator, &heap->allocators) {
		if (ch_ranges_contain(&allocator->managed, address)) {
			inspection->extent = *ch_ranges_after(&allocator->managed, address);
			inspection->name = allocator->name;
			return true;
		}
	}
	return false;
}

static enum ch_location find_mapping(const struct ch_process *process, uint64_t address,
                                     struct ch_inspection *inspection)
{
	const struct ch_module *module = ch_process_module(process, address);
	const struct ch_segment *segment = ch_memory_segment(&process->memory, address);
	if (!module && !segment)
		return CH_IN_NOTHING;
	inspection->extent = module ? module->extent : (struct ch_range){segment->start, segment->end};
	inspection->name = keep(inspection, module ? module->path : segment->path);
	if (module)
		return CH_IN_MODULE;
	CH_FOR_EACH (thread, &process->threads) {
		if (ch_range_contains(inspection->extent, thread->registers[process->cpu->stack_pointer])) {
			CH_AUTO_FREE char *name = ch_format("thread %u", thread->id);
			inspection->name = keep(inspection, name);
			return CH_IN_STACK;
		}
	}
	return CH_IN_MAPPING;
}

static void list_block(struct ch_analysis *analysis, size_t most_fields,
                       struct ch_inspection *inspection)
{
	const struct ch_typed_value *all = analysis->typing->watched.items;
	if (!analysis->first_value) {
		ch_fields_list(analysis, all, analysis->typing->watched.count, most_fields, inspection);
		return;
	}
	// Other blocks were scanned in between, so a value may yet lie inside the one before it.
	CH_ARRAY(struct ch_typed_value) values = {0};
	struct ch_range last = {0};
	for (uint32_t at = analysis->first_value[inspection->block]; at && values.count <= most_fields;
	     at = analysis->next_value[at - 1]) {
		struct ch_typed_value value = all[at - 1];
		if (ch_range_contains(last, value.address))
			continue;
		CH_PUSH(&values, value);
		last = (struct ch_range){value.address,
		                         value.address +
		                             CH_MAX(value.count, 1) *
		                                 ch_catalog_facts(analysis->catalog, value.type)->size};
	}
	ch_fields_list(analysis, values.items, values.count, most_fields, inspection);
	CH_ARRAY_RELEASE(&values);
}

struct ch_inspection *ch_inspect(struct ch_analysis *analysis, uint64_t address, size_t most_fields)
{
	const struct ch_graph *graph = &analysis->typing->graph;
	struct ch_inspection *inspection = CH_NEW(struct ch_inspection);
	struct ch_variable variable;
	ch_block free_block;
	if (find_block(&analysis->snapshot->live, address, inspection, &inspection->block)) {
		inspection->location = CH_IN_LIVE_BLOCK;
		inspection->evidence =
		    ch_evidence_text(&graph->types.items[ch_arrival_of(graph, inspection->block).type]);
		list_block(analysis, most_fields, inspection);
	} else if (find_block(&analysis->snapshot->free, address, inspection, &free_block)) {
		inspection->location = CH_IN_FREE_BLOCK;
	} else if (find_allocator(analysis->heap, address, inspection)) {
		inspection->location = CH_IN_ALLOCATOR;
	} else if (ch_symbols_variable_at(analysis->symbols, address, &variable)) {
		inspection->location = CH_IN_VARIABLE;
		inspection->extent = (struct ch_range){variable.address, variable.address + variable.size};
		inspection->name = keep(inspection, variable.name);
		struct ch_typed_value value = {variable.type, variable.address, 0};
		ch_fields_list(analysis, &value, variable.type != NULL, most_fields, inspection);
	} else {
		inspection->location = find_mapping(analysis->catalog->process, address, inspection);
	}
	return inspection;
}

void ch_inspection_destroy(struct ch_inspection *inspection)
{
	if (!inspection)
		return;
	CH_ARRAY_RELEASE(&inspection->fields);
	ch_arena_release(&inspection->arena);
	free(inspection);
}
