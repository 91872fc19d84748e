#include "src/engine/describe/structs.h"

enum {
	MOST_TYPES = 4096, // an instance may ask for ever deeper ones
	MOST_ARGUMENTS = 4,
	LARGEST_GENERIC = 512,
	LARGEST = 1 << 24
};

typedef CH_ARRAY(struct ch_member) member_list;

static bool is_struct_named(const struct ch_section *section, const char *name)
{
	return section->kind == CH_SECTION_STRUCT && strcmp(section->subject, name) == 0;
}

static bool has_section(const struct ch_type_catalog *catalog, const char *name)
{
	CH_FOR_EACH (section, &catalog->sections) {
		if (is_struct_named(*section, name))
			return true;
	}
	return false;
}

static const struct ch_section *section_for(struct ch_type_catalog *catalog, const char *name)
{
	CH_FOR_EACH (section, &catalog->sections) {
		if (!is_struct_named(*section, name))
			continue;
		struct ch_binding binding = {.catalog = catalog};
		if (ch_section_applies(&binding, *section))
			return *section;
		ch_catalog_note(&binding, *section);
	}
	return NULL;
}

// Returns the size.
static uint64_t lay_out(struct ch_binding *binding, const struct ch_section *section,
                        member_list *members)
{
	uint64_t end = 0, widest = 1;
	CH_FOR_EACH (setting, &section->settings) {
		if (strcmp(setting->key, "member") != 0)
			continue;
		const struct ch_type *type = ch_type_expression_bind(binding, setting->value);
		if (!type || !type->complete || type->kind == CH_TYPE_VOID || type->size > LARGEST)
			return ch_binding_fail(binding, "the size of `%s` is not known", setting->argument);
		uint64_t alignment = ch_type_alignment(type, binding->catalog->word);
		end = ch_align_up(end, alignment);
		CH_PUSH(members,
		        (struct ch_member){.name = setting->argument, .type = type, .offset = end});
		end += type->size;
		widest = CH_MAX(widest, alignment);
	}
	if (!end || end > LARGEST)
		ch_binding_fail(binding, "its members must take from 1 byte to 16 MiB");
	return ch_align_up(end, widest);
}

void ch_struct_complete(struct ch_type_catalog *catalog, const struct ch_type *type)
{
	// A struct is tried once, so its members may point to it.
	if (type->complete || type->kind != CH_TYPE_STRUCT || catalog->depth >= CH_MAX_NESTING ||
	    !ch_map_add(&catalog->tried_structs, type->id))
		return;
	catalog->depth++;
	const struct ch_section *section = section_for(catalog, type->bare_name);
	struct ch_binding binding = {.catalog = catalog, .type = type};
	member_list members = {0};
	uint64_t size = section ? lay_out(&binding, section, &members) : 0;
	if (section && ch_catalog_note(&binding, section))
		ch_type_define(type, (struct ch_members){members.items, members.count}, size);
	CH_ARRAY_RELEASE(&members);
	catalog->depth--;
}

static const struct ch_type *find_plain(struct ch_type_catalog *catalog, const char *name)
{
	uint64_t key = ch_hash_bytes(name, strlen(name));
	const struct ch_type *type = ch_map_get(&catalog->made_types, key).constant;
	if (!type)
		type = has_section(catalog, name) ? ch_symbols_probe_type(catalog->symbols, name)
		                                  : ch_symbols_find_type(catalog->symbols, name);
	if (!type && section_for(catalog, name))
		type = ch_map_at(&catalog->made_types, key)->constant =
		    ch_symbols_declare_struct(catalog->symbols, name, (struct ch_types){0});
	if (type)
		ch_struct_complete(catalog, type);
	return type;
}

static bool is_generic(struct ch_type_catalog *catalog, const struct ch_type *type)
{
	return type->kind == CH_TYPE_STRUCT && !type->is_cxx && type->complete &&
	       ch_catalog_facts(catalog, type)->is_generic;
}

static bool is_called_generic(const struct ch_type_catalog *catalog, const char *name)
{
	CH_FOR_EACH (section, &catalog->sections) {
		if ((*section)->kind != CH_SECTION_TYPE || !ch_patterns_match((*section)->subject, name))
			continue;
		CH_FOR_EACH (setting, &(*section)->settings) {
			if (strcmp(setting->key, "is") == 0 && strcmp(setting->value, "generic") == 0)
				return true;
		}
	}
	return false;
}

// Several C structs may have one name. The one that is meant is that which a description fits.
static const struct ch_type *find_generic(struct ch_type_catalog *catalog, const char *name)
{
	const struct ch_type *found = find_plain(catalog, name);
	if (found || !is_called_generic(catalog, name))
		return found && is_generic(catalog, found) ? found : NULL;
	struct ch_types all =
	    ch_symbols_structs_of_size(catalog->symbols, 1, LARGEST_GENERIC, SIZE_MAX);
	for (size_t i = 0; !found && i < all.count; i++) {
		if (strcmp(all.items[i]->bare_name, name) == 0 && is_generic(catalog, all.items[i]))
			found = all.items[i];
	}
	free((void *)all.items);
	if (found)
		ch_map_at(&catalog->made_types, ch_hash_bytes(name, strlen(name)))->constant = found;
	return found;
}

// The generic struct that the type is, or declares; or NULL.
static const struct ch_type *generic_for(struct ch_type_catalog *catalog,
                                         const struct ch_type *type)
{
	if (type->kind == CH_TYPE_STRUCT && !type->complete &&
	    is_called_generic(catalog, type->bare_name))
		return find_generic(catalog, type->bare_name);
	return is_generic(catalog, type) ? type : NULL;
}

static const struct ch_type *instance_of(struct ch_type_catalog *catalog,
                                         const struct ch_type *generic, struct ch_types arguments);

// A member that leads to a generic struct hands the arguments on.
static const struct ch_type *with_arguments(struct ch_type_catalog *catalog,
                                            const struct ch_type *type, struct ch_types arguments)
{
	if (catalog->depth >= CH_MAX_NESTING)
		return type;
	catalog->depth++;
	const struct ch_type *generic = generic_for(catalog, type);
	if (type->kind == CH_TYPE_POINTER)
		type = ch_type_pointer(with_arguments(catalog, ch_type_target(type), arguments), false);
	else if (type->kind == CH_TYPE_ARRAY)
		type = ch_type_array(with_arguments(catalog, ch_type_target(type), arguments), type->count);
	else if (generic)
		type = instance_of(catalog, generic, arguments);
	catalog->depth--;
	return type;
}

static const struct ch_type *instance_of(struct ch_type_catalog *catalog,
                                         const struct ch_type *generic, struct ch_types arguments)
{
	uint32_t ids[1 + MOST_ARGUMENTS] = {generic->id};
	for (size_t i = 0; i < arguments.count; i++)
		ids[1 + i] = arguments.items[i]->id;
	uint64_t key = ch_hash_bytes(ids, sizeof(ids));
	const struct ch_type *instance = ch_map_get(&catalog->made_types, key).constant;
	if (instance || catalog->made_types.count >= MOST_TYPES)
		return instance ? instance : generic;
	instance = ch_map_at(&catalog->made_types, key)->constant =
	    ch_symbols_declare_struct(catalog->symbols, ch_type_name(generic), arguments);
	// It needs its size at once, since its members may lead back to it.
	struct ch_members declared = ch_type_members(generic);
	ch_type_define(instance, declared, generic->size);
	member_list members = {0};
	CH_FOR_EACH_MEMBER (member, declared) {
		struct ch_member copy = *member;
		copy.type = with_arguments(catalog, member->type, arguments);
		CH_PUSH(&members, copy);
	}
	ch_type_define(instance, (struct ch_members){members.items, members.count}, generic->size);
	CH_ARRAY_RELEASE(&members);
	return instance;
}

// The text is like `dict<char, $0>`, and is cut up here.
static const struct ch_type *find_instance(struct ch_binding *binding, char *text)
{
	char *start = strchr(text, '<');
	*start++ = '\0';
	const struct ch_type *generic = find_generic(binding->catalog, text),
	                     *arguments[MOST_ARGUMENTS];
	if (!generic)
		return NULL;
	size_t count = 0;
	int depth = 0;
	for (char *at = start; *at; at++) {
		depth += (*at == '<') - (*at == '>');
		if (depth > 0 || (*at != ',' && depth == 0))
			continue;
		*at = '\0';
		const struct ch_type *argument = ch_type_expression_bind(binding, start + (*start == ' '));
		if (!argument || count == MOST_ARGUMENTS)
			return NULL;
		arguments[count++] = argument;
		start = at + 1;
	}
	return count ? instance_of(binding->catalog, generic, (struct ch_types){arguments, count})
	             : NULL;
}

// Takes `*` and `[N]` off the end of the text.
static const struct ch_type *find_derived(struct ch_binding *binding, char *text)
{
	size_t length = strlen(text);
	while (length && text[length - 1] == ' ')
		text[--length] = '\0';
	char *bracket = ch_ends_with(text, "]") ? strrchr(text, '[') : NULL;
	if (!bracket && !ch_ends_with(text, "*")) {
		const struct ch_type *type = find_plain(binding->catalog, text);
		bool has_arguments = ch_ends_with(text, ">") && strchr(text, '<');
		return !type && has_arguments ? find_instance(binding, text) : type;
	}
	uint64_t count = bracket ? strtoull(bracket + 1, NULL, 0) : 0;
	*(bracket ? bracket : text + length - 1) = '\0';
	const struct ch_type *inner = ch_binding_find_type(binding, text);
	return !inner ? NULL : bracket ? ch_type_array(inner, count) : ch_type_pointer(inner, false);
}

static const struct ch_type *find_by_rust_path(struct ch_symbols *symbols, const char *path)
{
	struct ch_types found = ch_symbols_rust_instances(symbols, path);
	const struct ch_type *type = found.count == 1 ? found.items[0] : NULL;
	free((void *)found.items);
	return type;
}

const struct ch_type *ch_binding_find_type(struct ch_binding *binding, const char *name)
{
	struct ch_type_catalog *catalog = binding->catalog;
	const struct ch_type *rust =
	    binding->type && binding->type->is_rust ? find_by_rust_path(catalog->symbols, name) : NULL;
	if (rust)
		return rust;
	if (catalog->depth >= CH_MAX_NESTING || strstr(name, "]["))
		return ch_symbols_find_type(catalog->symbols, name);
	CH_AUTO_FREE char *text = ch_strdup(name);
	catalog->depth++;
	const struct ch_type *type = find_derived(binding, text);
	catalog->depth--;
	return type;
}
