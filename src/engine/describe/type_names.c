// What blocks of a type are called.
#include "src/engine/describe/catalog.h"

ch_name ch_catalog_array_name(struct ch_type_catalog *catalog, const struct ch_type *type)
{
	struct ch_type_facts *facts = ch_catalog_facts(catalog, type);
	if (!facts->array_name) {
		ch_will_change_shared();
		// The new dimension of an array of arrays comes first.
		const char *name = ch_type_name(type);
		const char *at = type->kind == CH_TYPE_ARRAY ? strchr(name, '[') : NULL;
		int length = at ? at - name : (int)strlen(name);
		CH_AUTO_FREE char *text = ch_format("%.*s[]%s", length, name, name + length);
		facts->array_name = ch_names_add_safe(catalog->names, text);
	}
	return facts->array_name;
}

ch_name ch_catalog_part_name(struct ch_type_catalog *catalog, const struct ch_type *type,
                             const char *part)
{
	ch_will_change_shared();
	CH_AUTO_FREE char *text = ch_format("%s %s", ch_type_name(type), part);
	return ch_names_add_safe(catalog->names, text);
}

static int argument_length(const char *argument)
{
	int length = 0;
	for (int depth = 0; argument[length]; length++) {
		char c = argument[length];
		if (!depth && (c == ',' || c == '>'))
			break;
		depth += (strchr("<({[", c) != NULL) - (strchr(">)}]", c) != NULL);
		length += ch_starts_with(argument + length, "->");
	}
	return length;
}

// `$0` in the pattern is the first template argument, and `*$0` what that points to.
static char *expand(const char *pattern, const char *argument)
{
	const char *dollar = strstr(pattern, "$0");
	if (!dollar)
		return ch_strdup(pattern);
	if (ch_starts_with(argument, "const "))
		argument += strlen("const ");
	int length = argument_length(argument), before = dollar - pattern;
	if (before && dollar[-1] == '*') {
		before--;
		length -= length && argument[length - 1] == '*';
		length -= length && argument[length - 1] == ' ';
	}
	return ch_format("%.*s%.*s%s", before, pattern, length, argument, dollar + strlen("$0"));
}

static ch_name name_as_called(struct ch_type_catalog *catalog, const char *name,
                              const struct ch_setting *called)
{
	ch_will_change_shared();
	if (!called)
		return ch_names_add_safe(catalog->names, name);
	const char *bracket = strchrnul(name, '<');
	CH_AUTO_FREE char *text = expand(called->value, bracket + (*bracket == '<'));
	return ch_names_add_safe(catalog->names, text);
}

ch_name ch_catalog_name(struct ch_type_catalog *catalog, const struct ch_type *type)
{
	struct ch_type_facts *facts = ch_catalog_facts(catalog, type);
	if (!facts->name)
		facts->name =
		    name_as_called(catalog, ch_type_name(type),
		                   type->is_rust ? ch_catalog_setting(catalog, type, "called") : NULL);
	return facts->name;
}

static struct ch_binding binding_by_name(struct ch_type_catalog *catalog, const char *class_name)
{
	return (struct ch_binding){
	    .catalog = catalog, .class_name = class_name, .size = CH_DESTROYED_WORDS * catalog->word};
}

// RTTI names a class that has no DWARF, so this goes by the name alone.
static const struct ch_setting *setting_by_name(struct ch_type_catalog *catalog,
                                                const char *class_name, const char *key)
{
	CH_AUTO_FREE char *bare = ch_strndup(class_name, strcspn(class_name, "<"));
	CH_FOR_EACH (each, &catalog->sections) {
		const struct ch_section *section = *each;
		if (section->kind != CH_SECTION_TYPE || section->is_rust ||
		    !ch_patterns_match(section->subject, bare))
			continue;
		const struct ch_setting *called = ch_setting_of(section, "called");
		struct ch_binding binding = binding_by_name(catalog, class_name);
		uint64_t holds = 1;
		if (called && called->condition && !ch_constant_bind(&binding, called->condition, &holds))
			holds = 0;
		free(binding.problem);
		if (holds && ch_setting_of(section, key))
			return ch_setting_of(section, key);
	}
	return NULL;
}

ch_name ch_catalog_class_name(struct ch_type_catalog *catalog, const char *class_name)
{
	return name_as_called(catalog, class_name, setting_by_name(catalog, class_name, "called"));
}

const struct ch_formula *ch_catalog_destroyed(struct ch_type_catalog *catalog,
                                              const char *class_name)
{
	const struct ch_setting *destroyed = setting_by_name(catalog, class_name, "destroyed");
	struct ch_binding binding = binding_by_name(catalog, class_name);
	const struct ch_formula *test =
	    destroyed ? ch_expression_bind(&binding, destroyed->value) : NULL;
	free(binding.problem);
	return test;
}
