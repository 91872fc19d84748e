#include "src/analysis/trace/parts.h"

#include "src/analysis/trace/scan.h"
#include "src/analysis/types/judge.h"
#include "src/analysis/types/tags.h"

// No type that a tag or a vtable names is taken to be larger than this.
enum {
	LARGEST_DERIVED = 64 << 10
};

uint64_t ch_room_at(const struct ch_tracer *tracer, const struct ch_hit *hit, uint64_t address)
{
	if (hit->block != CH_NO_BLOCK)
		return hit->start + hit->size - address;
	const struct ch_range *range = ch_ranges_after(tracer->root_memory, address);
	return range && range->start <= address ? range->end - address : 0;
}

// A variable with a type of its own is scanned as a root.
static bool is_typed_variable(struct ch_tracer *tracer, uint64_t address)
{
	struct ch_variable variable;
	return ch_process_module(tracer->typer.process, address) &&
	       ch_symbols_variable_at(tracer->typer.symbols, address, &variable) && variable.type &&
	       !ch_type_is_bytes(variable.type);
}

// NULL if the bytes cannot be an object of the type.
static const struct ch_type *dynamic_type(struct ch_typer *typer, const struct ch_type *type,
                                          const uint8_t *bytes, uint64_t room)
{
	if (!ch_facts(typer, type)->is_polymorphic) {
		const struct ch_type *tagged = ch_tagged_type(typer, type, bytes, room);
		return tagged ? tagged : type;
	}
	const struct ch_vtable *vtable = room >= typer->word ? ch_typer_vtable(typer, bytes) : NULL;
	if (!vtable)
		return NULL;
	bool is_whole = vtable->type && !vtable->offset && vtable->type->size &&
	                ch_facts(typer, vtable->type)->size <= room;
	return is_whole ? vtable->type : type;
}

static bool is_new(struct ch_tracer *tracer, const struct ch_type *type, uint64_t address)
{
	return ch_map_add(&tracer->visited, address ^ (uint64_t)type->id << 47);
}

void ch_visit_object(struct ch_tracer *tracer, struct ch_node *node, const struct ch_type *type,
                     const struct ch_hit *hit, uint64_t address)
{
	const struct ch_type_facts *facts = ch_facts(&tracer->typer, type);
	if (!ch_type_is_record(type) || !facts->size || address % CH_MIN(facts->alignment, 4))
		return;
	uint64_t room = ch_room_at(tracer, hit, address);
	if (room < facts->size || !is_new(tracer, type, address) ||
	    (hit->block == CH_NO_BLOCK && is_typed_variable(tracer, address)))
		return;
	room = CH_MIN(room, CH_MAX(facts->size, LARGEST_DERIVED));
	const uint8_t *bytes = ch_index_bytes(tracer->index, address, room);
	if (!bytes)
		bytes = ch_index_bytes(tracer->index, address, room = facts->size);
	const struct ch_type *actual = bytes ? dynamic_type(&tracer->typer, type, bytes, room) : NULL;
	if (!actual || (actual != type && !is_new(tracer, actual, address)))
		return;
	const struct ch_plan *plan = ch_plan_of(tracer, actual);
	if (!plan->has_types || !ch_is_plausible(&tracer->typer, actual, bytes))
		return;
	if (hit->block != CH_NO_BLOCK)
		tracer->source =
		    (struct ch_source){.block = hit->block, .extent = {hit->start, hit->start + hit->size}};
	tracer->source.is_inferred = true;
	ch_scan(tracer, ch_scope_for(tracer, plan, (struct ch_place){node, false}),
	        (struct ch_view){address, bytes});
}

void ch_visit_tagged_objects(struct ch_tracer *tracer, struct ch_node *node, struct ch_range range)
{
	const struct ch_hit nowhere = {.block = CH_NO_BLOCK};
	struct ch_run run;
	while (tracer->typer.tagged_base_count &&
	       ch_memory_next_run(tracer->index->memory, &range, &run)) {
		for (uint64_t at = -run.address % tracer->word; at < run.size; at += tracer->word) {
			const struct ch_type *type =
			    ch_self_tagged_type(&tracer->typer, run.bytes + at, run.size - at);
			if (type)
				ch_visit_object(tracer, node, type, &nowhere, run.address + at);
		}
	}
}
