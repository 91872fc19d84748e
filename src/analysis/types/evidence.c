#include "src/analysis/types/evidence.h"

#include "src/analysis/types/words.h"

void ch_typer_init(struct ch_typer *typer, const struct ch_process *process,
                   const struct ch_index *index, struct ch_symbols *symbols, struct ch_names *names)
{
	*typer = (struct ch_typer){.process = process,
	                           .index = index,
	                           .symbols = symbols,
	                           .names = names,
	                           .word = process->cpu->word_size};
	CH_FOR_EACH (module, &process->modules) {
		const char *name = ch_base_name(module->path);
		typer->uses_libcxx |= ch_starts_with(name, "libc++.so");
		typer->uses_cxx |= ch_starts_with(name, "libstdc++.so") || typer->uses_libcxx;
	}
}

void ch_typer_release(struct ch_typer *typer)
{
	ch_arena_release(&typer->arena);
	CH_ARRAY_RELEASE(&typer->facts);
	ch_map_release(&typer->class_names);
	ch_map_release(&typer->tags);
	ch_map_release(&typer->majorities);
	free((void *)typer->array_ended.items);
}

// clang leaves std::string to the library's own DWARF, which is seldom installed.
static uint64_t size_of(struct ch_typer *typer, const struct ch_type *type)
{
	uint64_t count = 1;
	if (type->size)
		return type->size;
	for (int depth = 0; type->kind == CH_TYPE_ARRAY && depth < CH_MAX_NESTING; depth++) {
		count *= CH_MIN(type->count, UINT32_MAX);
		type = ch_type_target(type);
	}
	if (strcmp(type->bare_name, "std::basic_string") != 0 || count > UINT32_MAX)
		return 0;
	return count * (typer->uses_libcxx ? 3 * typer->word : 2 * typer->word + 16);
}

struct ch_type_facts *ch_facts_create(struct ch_typer *typer, const struct ch_type *type)
{
	while (typer->facts.count <= type->id)
		CH_PUSH(&typer->facts, NULL);
	struct ch_type_facts *facts = CH_ARENA_NEW(&typer->arena, struct ch_type_facts);
	facts->size = size_of(typer, type);
	facts->alignment = ch_type_alignment(type, typer->word);
	facts->is_bytes = ch_type_is_bytes(type);
	facts->is_library = ch_type_is_library(type);
	facts->is_all_floats = ch_type_is_all_floats(type);
	facts->is_plain_char = ch_type_is_plain_char(type);
	facts->is_named_header = ch_name_has_word(type->bare_name, "hdr header head base common");
	if (type->kind == CH_TYPE_STRUCT) {
		facts->is_polymorphic = ch_type_is_polymorphic(type);
		facts->is_flexible = ch_type_is_flexible(type);
		facts->is_link = ch_type_is_link(type);
		facts->links_itself = ch_type_links_itself(type);
	}
	return typer->facts.items[type->id] = facts;
}

ch_name ch_typer_name(struct ch_typer *typer, const struct ch_type *type)
{
	struct ch_type_facts *facts = ch_facts(typer, type);
	if (!facts->name)
		facts->name = ch_names_add_safe(typer->names, ch_type_name(type));
	return facts->name;
}

ch_name ch_typer_array_name(struct ch_typer *typer, const struct ch_type *type)
{
	struct ch_type_facts *facts = ch_facts(typer, type);
	if (!facts->array_name) {
		// The new dimension of an array of arrays comes first.
		const char *name = ch_type_name(type);
		const char *at = type->kind == CH_TYPE_ARRAY ? strchr(name, '[') : NULL;
		int length = at ? at - name : (int)strlen(name);
		CH_AUTO_FREE char *text = ch_format("%.*s[]%s", length, name, name + length);
		facts->array_name = ch_names_add_safe(typer->names, text);
	}
	return facts->array_name;
}

ch_name ch_typer_part_name(struct ch_typer *typer, const struct ch_type *type, const char *part)
{
	CH_AUTO_FREE char *text = ch_format("%s %s", ch_type_name(type), part);
	return ch_names_add_safe(typer->names, text);
}

// Each is named after its first template argument.
static const struct {
	const char *prefix;
	bool is_control_block; // its argument is then a pointer
} wrappers[] = {
    {"std::_Sp_counted_ptr_inplace<", false}, {"std::_Sp_counted_ptr<", true},
    {"std::_Sp_counted_deleter<", true},      {"std::__shared_ptr_emplace<", false},
    {"std::__shared_ptr_pointer<", true},     {"std::__function::__func<", false},
};

static int argument_length(const char *argument)
{
	int length = 0;
	for (int depth = 0; argument[length]; length++) {
		char c = argument[length];
		if (!depth && (c == ',' || c == '>'))
			break;
		depth += (strchr("<({[", c) != NULL) - (strchr(">)}]", c) != NULL);
	}
	return length;
}

static char *unwrap(const char *name)
{
	for (size_t i = 0; i < CH_LENGTH(wrappers); i++) {
		if (!ch_starts_with(name, wrappers[i].prefix))
			continue;
		const char *argument = name + strlen(wrappers[i].prefix);
		if (ch_starts_with(argument, "const "))
			argument += strlen("const ");
		int length = argument_length(argument);
		if (!wrappers[i].is_control_block)
			return ch_format("%.*s", length, argument);
		length -= length && argument[length - 1] == '*';
		length -= length && argument[length - 1] == ' ';
		return ch_format("std::shared_ptr<%.*s> control block", length, argument);
	}
	return ch_strdup(name);
}

ch_name ch_typer_class_name(struct ch_typer *typer, const struct ch_vtable *vtable)
{
	ch_name name = ch_map_get(&typer->class_names, (uintptr_t)vtable).number;
	if (!name) {
		CH_AUTO_FREE char *text = unwrap(vtable->class_name);
		name = ch_names_add_safe(typer->names, text);
		ch_map_at(&typer->class_names, (uintptr_t)vtable)->number = name;
	}
	return name;
}

const struct ch_vtable *ch_typer_vtable(struct ch_typer *typer, const uint8_t *bytes)
{
	uint64_t value = ch_load(bytes, typer->word);
	return value && value % typer->word == 0 ? ch_symbols_vtable(typer->symbols, value) : NULL;
}
