#include "src/engine/inspect.h"

#include "src/engine/block_values.h"
#include "src/engine/describe/structs.h"
#include "src/engine/fields.h"

#include <inttypes.h>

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

struct ch_inspection *ch_inspect_with(struct ch_analysis *analysis, uint64_t address,
                                      struct ch_inspect_options options)
{
	ch_typed_values values = {0};
	const struct ch_graph *graph = &analysis->typing->graph;
	struct ch_inspection *inspection = CH_NEW(struct ch_inspection);
	struct ch_variable variable;
	ch_block free_block;
	if (find_block(&analysis->snapshot->live, address, inspection, &inspection->block)) {
		inspection->location = CH_IN_LIVE_BLOCK;
		inspection->evidence =
		    ch_evidence_text(&graph->types.items[ch_arrival_of(graph, inspection->block).type]);
		ch_block_values(analysis, inspection->block, options.most_fields, &values);
	} else if (find_block(&analysis->snapshot->free, address, inspection, &free_block)) {
		inspection->location = CH_IN_FREE_BLOCK;
	} else if (find_allocator(analysis->heap, address, inspection)) {
		inspection->location = CH_IN_ALLOCATOR;
	} else if (ch_symbols_variable_at(analysis->symbols, address, &variable)) {
		inspection->location = CH_IN_VARIABLE;
		inspection->extent = (struct ch_range){variable.address, variable.address + variable.size};
		inspection->name = keep(inspection, variable.name);
		if (variable.type)
			CH_PUSH(&values,
			        (struct ch_typed_value){.type = variable.type, .address = variable.address});
	} else {
		inspection->location = find_mapping(analysis->catalog->process, address, inspection);
	}
	if (options.as) {
		values.count = 0;
		CH_PUSH(&values, (struct ch_typed_value){.type = options.as, .address = address});
	}
	if (values.count || inspection->location == CH_IN_LIVE_BLOCK ||
	    inspection->location == CH_IN_VARIABLE)
		ch_fields_list(analysis, values.items, values.count, options, inspection);
	CH_ARRAY_RELEASE(&values);
	return inspection;
}

struct ch_inspection *ch_inspect(struct ch_analysis *analysis, uint64_t address, size_t most_fields)
{
	return ch_inspect_with(analysis, address,
	                       (struct ch_inspect_options){.most_fields = most_fields});
}

struct ch_error *ch_inspect_find_type(struct ch_analysis *analysis, const char *name,
                                      uint64_t address, const struct ch_type **ret)
{
	*ret = ch_symbols_find_type(analysis->symbols, name);
	if (!*ret) {
		struct ch_binding binding = {.catalog = analysis->catalog};
		*ret = ch_binding_find_type(&binding, name);
		free(binding.problem);
	}
	if (!*ret)
		return ch_error_create(CH_ERROR_MISSING, "the debug information has no type `%s`", name);
	uint64_t size = ch_catalog_facts(analysis->catalog, *ret)->size;
	if (!size)
		return ch_error_create(CH_ERROR_MISSING, "the size of `%s` is not known", name);
	if (!ch_memory_bytes(analysis->index.memory, address, size))
		return ch_error_create(
		    CH_ERROR_MISSING, "the dump does not hold the %" PRIu64 " bytes of a `%s` at %#" PRIx64,
		    size, name, address);
	return NULL;
}

void ch_inspection_destroy(struct ch_inspection *inspection)
{
	if (!inspection)
		return;
	CH_ARRAY_RELEASE(&inspection->fields);
	ch_arena_release(&inspection->arena);
	free(inspection);
}
