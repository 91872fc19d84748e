// Structs that no DWARF defines. Nothing is ever loaded for them.
#include "symbols/types/type_table.h"

const struct ch_type *ch_symbols_declare_struct(struct ch_symbols *symbols, const char *name,
                                                struct ch_types arguments)
{
	struct ch_type_record *record = CH_ARENA_NEW(&symbols->arena, struct ch_type_record);
	record->symbols = symbols;
	record->name = ch_arena_strdup(&symbols->arena, name);
	record->name_gap = strlen(name);
	record->type = (struct ch_type){
	    .id = ++symbols->type_count, .kind = CH_TYPE_STRUCT, .bare_name = record->name};
	record->arguments = (struct ch_types){
	    ch_arena_copy(&symbols->arena, arguments.items, arguments.count, sizeof(*arguments.items)),
	    arguments.count};
	record->loaded.alias = record->loaded.virtual_bases = true;
	return &record->type;
}

void ch_type_define(const struct ch_type *type, struct ch_members members, uint64_t size)
{
	struct ch_type_record *record = ch_type_record(type);
	record->type.size = size;
	record->type.complete = true;
	record->type.is_cxx = false;
	record->members = (struct ch_members){ch_arena_copy(&record->symbols->arena, members.items,
	                                                    members.count, sizeof(*members.items)),
	                                      members.count};
	record->loaded.members = record->loaded.virtual_bases = record->loaded.embedders = true;
	record->is_polymorphic = record->is_nontrivial = CH_NO;
}
