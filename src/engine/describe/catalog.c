#include "src/engine/describe/catalog.h"

#include "src/engine/describe/structs.h"

static const char *const list_keys[CH_NAME_LISTS] = {
    [CH_NAMES_CHAIN] = "chain",
    [CH_NAMES_BRANCH] = "branch",
    [CH_NAMES_BACK_LINK] = "back-link",
    [CH_NAMES_BACK] = "back",
    [CH_NAMES_END] = "end",
    [CH_NAMES_NOT_END] = "not-end",
    [CH_NAMES_COUNT] = "count",
    [CH_NAMES_LENGTH] = "length",
    [CH_NAMES_SIZE] = "size",
    [CH_NAMES_CAPACITY] = "capacity",
    [CH_NAMES_TAG] = "tag",
    [CH_NAMES_TAG_FILLER] = "tag-filler",
    [CH_NAMES_HEADER] = "header",
    [CH_NAMES_ADDRESS] = "address",
    [CH_NAMES_STALE] = "stale",
    [CH_NAMES_IO_VARIABLES] = "io-variables",
    [CH_NAMES_ALLOCATOR_OBJECTS] = "allocator-objects",
    [CH_NAMES_LIBRARY_TYPES] = "library-types",
    [CH_NAMES_RUST_LIBRARY_TYPES] = "rust-library-types",
    [CH_NAMES_RUST_CALLERS] = "rust-callers",
    [CH_NAMES_HIDDEN_TYPES] = "hidden-types",
    [CH_NAMES_HIDDEN_MEMBERS] = "hidden-members",
    [CH_NAMES_CXX_MODULES] = "cxx-modules",
    [CH_NAMES_OTHER_CXX_MODULES] = "other-cxx-modules",
};

static const char *joined_list(struct ch_type_catalog *catalog, const char *key)
{
	CH_AUTO_TEXT list = {0};
	CH_FOR_EACH (section, &catalog->sections) {
		if ((*section)->kind != CH_SECTION_NAMES)
			continue;
		CH_FOR_EACH (setting, &(*section)->settings) {
			if (strcmp(setting->key, key) == 0)
				ch_text_format(&list, "%s ", setting->value);
		}
	}
	return ch_arena_strdup(&catalog->arena, ch_text_string(&list));
}

struct ch_type_catalog *ch_type_catalog_create(const struct ch_process *process,
                                               struct ch_symbols *symbols, struct ch_names *names,
                                               const struct ch_descriptions *users)
{
	static const struct ch_descriptions none;
	struct ch_type_catalog *catalog = CH_NEW(struct ch_type_catalog);
	*catalog = (struct ch_type_catalog){.process = process,
	                                    .symbols = symbols,
	                                    .names = names,
	                                    .word = process->cpu->word_size,
	                                    .users = users ? users : &none};
	ch_error_destroy(ch_descriptions_add_built_in(&catalog->built_in, false));
	CH_FOR_EACH (section, &catalog->users->sections)
		CH_PUSH(&catalog->sections, section);
	CH_FOR_EACH (section, &catalog->built_in.sections)
		CH_PUSH(&catalog->sections, section);
	for (size_t list = 0; list < CH_NAME_LISTS; list++)
		catalog->name_lists[list] = joined_list(catalog, list_keys[list]);
	bool is_known = ch_catalog_has_module(catalog, catalog->name_lists[CH_NAMES_CXX_MODULES]);
	bool is_other = ch_catalog_has_module(catalog, catalog->name_lists[CH_NAMES_OTHER_CXX_MODULES]);
	catalog->uses_cxx = is_known || is_other;
	catalog->uses_other_cxx = is_other;
	return catalog;
}

void ch_type_catalog_destroy(struct ch_type_catalog *catalog)
{
	if (!catalog)
		return;
	ch_descriptions_release(&catalog->built_in);
	CH_ARRAY_RELEASE(&catalog->sections);
	CH_ARRAY_RELEASE(&catalog->facts);
	CH_ARRAY_RELEASE(&catalog->applications);
	ch_map_release(&catalog->made_types);
	ch_map_release(&catalog->tried_structs);
	ch_map_release(&catalog->searches);
	ch_map_release(&catalog->targets);
	ch_map_release(&catalog->instances);
	ch_arena_release(&catalog->arena);
	free(catalog);
}

bool ch_catalog_has_module(const struct ch_type_catalog *catalog, const char *patterns)
{
	CH_FOR_EACH (module, &catalog->process->modules) {
		if (ch_patterns_match(patterns, ch_base_name(module->path)))
			return true;
	}
	return false;
}

const char *ch_catalog_lookup(const struct ch_type_catalog *catalog, enum ch_section_kind kind,
                              const char *key)
{
	CH_FOR_EACH (section, &catalog->sections) {
		const struct ch_setting *found =
		    (*section)->kind == kind ? ch_setting_of(*section, key) : NULL;
		if (found)
			return found->value;
	}
	return NULL;
}

const struct ch_setting *ch_catalog_setting(struct ch_type_catalog *catalog,
                                            const struct ch_type *type, const char *key)
{
	const struct ch_type_facts *facts = ch_catalog_facts(catalog, type);
	for (size_t i = 0; i < facts->section_count; i++) {
		const struct ch_setting *found = ch_setting_of(facts->sections[i], key);
		if (found)
			return found;
	}
	return NULL;
}

struct ch_binding ch_binding_for(struct ch_type_catalog *catalog, const struct ch_type *type)
{
	return (struct ch_binding){
	    .catalog = catalog, .type = type, .size = ch_catalog_facts(catalog, type)->size};
}

bool ch_section_applies(struct ch_binding *binding, const struct ch_section *section)
{
	const struct ch_setting *when = ch_setting_of(section, "when");
	uint64_t value = 1;
	return (!when || ch_constant_bind(binding, when->value, &value)) &&
	       (value || ch_binding_fail(binding, "`when` is false"));
}

bool ch_catalog_note(struct ch_binding *binding, const struct ch_section *section)
{
	ch_will_change_shared();
	struct ch_type_catalog *catalog = binding->catalog;
	CH_AUTO_FREE char *problem = CH_MOVE(binding->problem);
	CH_PUSH(&catalog->applications,
	        (struct ch_application){section, binding->type,
	                                problem ? ch_arena_strdup(&catalog->arena, problem) : NULL,
	                                false});
	return !problem;
}

static bool is_listed(const struct ch_type_catalog *catalog, const struct ch_type *type,
                      enum ch_name_list list)
{
	return type->is_cxx && ch_patterns_match(catalog->name_lists[list], type->bare_name);
}

static bool is_library(const struct ch_type_catalog *catalog, const struct ch_type *type)
{
	enum ch_name_list list = type->is_rust ? CH_NAMES_RUST_LIBRARY_TYPES : CH_NAMES_LIBRARY_TYPES;
	return ch_patterns_match(catalog->name_lists[list], type->bare_name);
}

struct ch_field ch_last_array(const struct ch_type_catalog *catalog, const struct ch_type *type)
{
	uint64_t offset = 0;
	for (int depth = 0; type->kind == CH_TYPE_STRUCT && depth < CH_MAX_NESTING; depth++) {
		struct ch_members members = ch_type_members(type);
		if (!members.count || type->is_rust || is_library(catalog, type))
			break;
		const struct ch_member *last = &members.items[members.count - 1];
		if (!ch_member_fits(last, type->size))
			break;
		offset += last->offset;
		type = last->type;
		if (type->kind == CH_TYPE_ARRAY)
			return (struct ch_field){type, offset};
	}
	return (struct ch_field){0};
}

// A user may know a struct by its typedef, or mean one instance of a template.
static bool is_subject(const struct ch_type_catalog *catalog, const struct ch_section *section,
                       const struct ch_type *type, bool is_users)
{
	if (section->kind != CH_SECTION_TYPE ||
	    (section->is_rust != type->is_rust && (section->is_rust || !is_users)))
		return false;
	return ch_patterns_match(section->subject, type->bare_name) ||
	       (is_users && ch_symbols_find_type(catalog->symbols, section->subject) == type);
}

static void take_traits(const struct ch_section *section, struct ch_type_facts *facts)
{
	CH_FOR_EACH (setting, &section->settings) {
		facts->has_subtypes |= strcmp(setting->key, "subtype") == 0;
		if (strcmp(setting->key, "is") != 0)
			continue;
		facts->is_header |= strcmp(setting->value, "header") == 0;
		facts->is_hidden |= strcmp(setting->value, "hidden") == 0;
		facts->is_shown |= strcmp(setting->value, "shown") == 0;
		facts->is_transparent |= strcmp(setting->value, "transparent") == 0;
		facts->is_borrowed |= strcmp(setting->value, "borrowed") == 0;
		facts->is_uninitialized |= strcmp(setting->value, "uninitialized") == 0;
		facts->is_bytes |= strcmp(setting->value, "bytes") == 0;
		facts->is_generic |= strcmp(setting->value, "generic") == 0;
		facts->is_pointed_inside |= strcmp(setting->value, "inside") == 0;
		facts->is_polymorphic |= strcmp(setting->value, "polymorphic") == 0;
	}
}

static void find_sections(struct ch_type_catalog *catalog, const struct ch_type *type,
                          struct ch_type_facts *facts)
{
	CH_ARRAY(const struct ch_section *) fitting = {0};
	for (size_t i = 0; i < catalog->sections.count; i++) {
		const struct ch_section *section = catalog->sections.items[i];
		if (!is_subject(catalog, section, type, i < catalog->users->sections.count))
			continue;
		struct ch_binding binding = ch_binding_for(catalog, type);
		const struct ch_setting *size = ch_setting_of(section, "size");
		uint64_t value;
		ch_section_applies(&binding, section);
		if (size && !facts->size && ch_constant_bind(&binding, size->value, &value))
			facts->size = CH_MIN(value, UINT32_MAX);
		const struct ch_setting *dispatch = ch_setting_of(section, "dispatch");
		if (dispatch && !binding.problem && !facts->dispatch)
			facts->dispatch = ch_expression_bind(&binding, dispatch->value);
		if (!ch_catalog_note(&binding, section))
			continue;
		catalog->applications.items[catalog->applications.count - 1].is_provisional = true;
		CH_PUSH(&fitting, section);
		take_traits(section, facts);
	}
	facts->section_count = fitting.count;
	facts->sections =
	    ch_arena_copy(&catalog->arena, fitting.items, fitting.count, sizeof(*fitting.items));
	CH_ARRAY_RELEASE(&fitting);
}

static void describe(struct ch_type_catalog *catalog, const struct ch_type *type,
                     struct ch_type_facts *facts)
{
	if (type->kind == CH_TYPE_ARRAY) {
		const struct ch_type_facts *element = ch_catalog_facts(catalog, ch_type_target(type));
		facts->is_bytes = element->is_bytes;
		if (!facts->size && element->size <= UINT32_MAX && type->count <= UINT32_MAX)
			facts->size = type->count * element->size;
	} else if (*type->bare_name && (ch_type_is_record(type) || type->kind == CH_TYPE_ENUM)) {
		facts->is_library = is_library(catalog, type);
		facts->is_hidden = facts->is_library || is_listed(catalog, type, CH_NAMES_HIDDEN_TYPES);
		find_sections(catalog, type, facts);
	}
}

struct ch_type_facts *ch_catalog_add_facts(struct ch_type_catalog *catalog,
                                           const struct ch_type *type)
{
	ch_will_change_shared();
	ch_struct_complete(catalog, type);
	while (catalog->facts.count <= type->id)
		CH_PUSH(&catalog->facts, NULL);
	struct ch_type_facts *facts = CH_ARENA_NEW(&catalog->arena, struct ch_type_facts);
	catalog->facts.items[type->id] = facts;
	facts->size = type->size;
	facts->alignment = ch_type_alignment(type, catalog->word);
	facts->is_bytes = type->kind == CH_TYPE_CHAR;
	facts->is_all_floats = ch_type_is_all_floats(type);
	facts->is_plain_char = ch_type_is_plain_char(type);
	if (type->kind == CH_TYPE_STRUCT) {
		struct ch_field tail = ch_last_array(catalog, type);
		facts->is_flexible = tail.type && tail.type->count <= 1;
		facts->is_polymorphic = ch_type_is_polymorphic(type);
		facts->is_link = ch_type_is_link(type);
		facts->links_itself = ch_type_links_itself(type);
		facts->is_named_header = ch_name_says(catalog, type->bare_name, CH_NAMES_HEADER);
	}
	if (catalog->depth++ < CH_MAX_NESTING)
		describe(catalog, type, facts);
	catalog->depth--;
	return facts;
}
