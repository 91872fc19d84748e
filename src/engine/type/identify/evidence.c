#include "src/engine/type/identify/evidence.h"

#include "src/engine/type/identify/embedding.h"
#include "src/engine/type/identify/recorded.h"
#include "src/engine/type/identify/tags.h"

void ch_typer_init(struct ch_typer *typer, struct ch_type_catalog *catalog,
                   const struct ch_index *index)
{
	*typer = (struct ch_typer){.catalog = catalog,
	                           .process = catalog->process,
	                           .index = index,
	                           .symbols = catalog->symbols,
	                           .word = catalog->word};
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
	ch_map_release(&typer->fitting);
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
	while (typer->notes.count <= type->id)
		CH_PUSH(&typer->notes, NULL);
	return typer->notes.items[type->id] = CH_ARENA_NEW(&typer->arena, struct ch_type_notes);
}

const struct ch_vtable *ch_typer_vtable(struct ch_typer *typer, const uint8_t *bytes)
{
	uint64_t value = ch_load(bytes, typer->word);
	return value && value % typer->word == 0 ? ch_symbols_vtable(typer->symbols, value) : NULL;
}
