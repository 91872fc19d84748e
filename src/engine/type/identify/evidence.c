#include "src/engine/type/identify/evidence.h"

#include "src/engine/type/identify/embedding.h"
#include "src/engine/type/identify/recorded.h"
#include "src/engine/type/identify/tags.h"

static uint64_t *filter_of_modules(const struct ch_process *process)
{
	uint64_t *filter = ch_alloc(CH_FILTER_BITS / 64, sizeof(*filter));
	CH_FOR_EACH (module, &process->modules) {
		uint64_t first = module->extent.start >> CH_FILTER_SHIFT,
		         last = module->extent.end >> CH_FILTER_SHIFT;
		for (uint64_t at = first; at <= last && at - first < CH_FILTER_BITS; at++)
			filter[at % CH_FILTER_BITS / 64] |= UINT64_C(1) << at % 64;
	}
	return filter;
}

void ch_typer_init(struct ch_typer *typer, struct ch_type_catalog *catalog,
                   const struct ch_index *index)
{
	*typer = (struct ch_typer){.catalog = catalog,
	                           .process = catalog->process,
	                           .index = index,
	                           .symbols = catalog->symbols,
	                           .word = catalog->word,
	                           .near_modules = filter_of_modules(catalog->process)};
	ch_object_kinds_bind(typer);
}

void ch_typer_release(struct ch_typer *typer)
{
	ch_arena_release(&typer->arena);
	CH_ARRAY_RELEASE(&typer->notes);
	CH_ARRAY_RELEASE(&typer->tagged_bases);
	CH_ARRAY_RELEASE(&typer->seen_tagged_bases);
	ch_map_release(&typer->class_names);
	ch_map_release(&typer->destroyed_names);
	ch_map_release(&typer->coroutines);
	ch_map_release(&typer->tags);
	ch_map_release(&typer->recorded_names);
	ch_map_release(&typer->symbol_names);
	free(typer->near_modules);
	ch_map_release(&typer->fitting);
	ch_map_release(&typer->name_contests);
	ch_map_release(&typer->majorities);
	free((void *)typer->array_ended.items);
}

bool ch_typer_settle(struct ch_typer *typer)
{
	bool has_new_bases = ch_tagged_bases_settle(typer);
	return ch_majorities_settle(typer) || has_new_bases;
}

struct ch_type_notes *ch_notes_create(struct ch_typer *typer, const struct ch_type *type)
{
	ch_will_change_shared();
	while (typer->notes.count <= type->id)
		CH_PUSH(&typer->notes, NULL);
	return typer->notes.items[type->id] = CH_ARENA_NEW(&typer->arena, struct ch_type_notes);
}

const struct ch_vtable *ch_typer_vtable(struct ch_typer *typer, const uint8_t *bytes)
{
	uint64_t value = ch_load_word(bytes, typer->word);
	return value && ch_is_near_module(typer, value) ? ch_symbols_vtable(typer->symbols, value)
	                                                : NULL;
}

const char *ch_symbol_at(struct ch_typer *typer, uint64_t address)
{
	const void *name = ch_map_get(&typer->symbol_names, address).constant;
	if (!name) {
		ch_will_change_shared();
		name = ch_symbols_name_at(typer->symbols, address);
		ch_map_at(&typer->symbol_names, address)->constant = name ? name : typer;
	}
	return name == typer ? NULL : name;
}
