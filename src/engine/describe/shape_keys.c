#include "src/engine/describe/shape_keys.h"

#include <string.h>

static const struct shape {
	const char *key, *takes;
	const char *needs[6]; // the section must set one key of each of these lists
} shapes[] = {
    {"buffer",
     "of key text untyped length capacity end limit first header control mask full slack pooled "
     "owning",
     {"of text untyped", "length capacity end"}},
    {"nodes", "of key links at hook stop buckets count slack pooled owning", {"of", "links"}},
    {"segments",
     "of key count per-segment first length map capacity pooled owning",
     {"of", "count", "per-segment", "length", "map", "capacity"}},
    {"value", "of argument room", {"of argument"}},
    {"polymorphic", "object room", {NULL}},
    {"erased", "manager room", {"manager", "room"}},
    {"parts", "of key pooled owning", {NULL}},
    {"target", "", {NULL}},
    {"pool", "of end free hook", {"end free"}},
};

static const struct {
	const char *key, *needs, *excludes;
} relations[] = {
    {"key", "of", ""},         {"of", NULL, "text untyped argument"},
    {"text", NULL, "untyped"}, {"end", NULL, "length capacity"},
    {"limit", "end", ""},      {"control", NULL, "first"},
    {"mask", "control", ""},   {"full", "control", ""},
    {"buckets", "count", ""},  {"owning", "of", ""},
    {"free", "of", ""},
};

static const struct shape *shape_for(const char *key)
{
	for (size_t i = 0; i < CH_LENGTH(shapes); i++) {
		if (strcmp(shapes[i].key, key) == 0)
			return &shapes[i];
	}
	return NULL;
}

const struct ch_setting *ch_shape_setting(const struct ch_section *section)
{
	CH_FOR_EACH (setting, &section->settings) {
		if (shape_for(setting->key))
			return setting;
	}
	return NULL;
}

static const struct ch_setting *any_of(const struct ch_section *section, const char *keys)
{
	CH_FOR_EACH (setting, &section->settings) {
		if (ch_patterns_match(keys, setting->key))
			return setting;
	}
	return NULL;
}

static bool is_of_every_shape(const char *key)
{
	return ch_patterns_match("valid holds label", key);
}

static bool is_of_some_shape(const char *key)
{
	for (size_t i = 0; i < CH_LENGTH(shapes); i++) {
		if (ch_patterns_match(shapes[i].takes, key))
			return true;
	}
	return is_of_every_shape(key);
}

// The shape may be NULL.
static char *check_key(const struct ch_section *section, const struct shape *shape, const char *key)
{
	if (!is_of_some_shape(key))
		return NULL;
	if (!shape)
		return ch_format("`%s` needs a shape in its section, such as `buffer` or `nodes`", key);
	if (!is_of_every_shape(key) && !ch_patterns_match(shape->takes, key))
		return ch_format("`%s` does not go with `%s`", key, shape->key);
	for (size_t i = 0; i < CH_LENGTH(relations); i++) {
		if (strcmp(relations[i].key, key) != 0)
			continue;
		if (relations[i].needs && !ch_setting_of(section, relations[i].needs))
			return ch_format("`%s` needs `%s`", key, relations[i].needs);
		const struct ch_setting *other = any_of(section, relations[i].excludes);
		if (other)
			return ch_format("`%s` does not go with `%s`", key, other->key);
	}
	return NULL;
}

char *ch_shape_keys_check(const struct ch_section *section, unsigned *line)
{
	const struct ch_setting *head = ch_shape_setting(section);
	const struct shape *shape = head ? shape_for(head->key) : NULL;
	CH_FOR_EACH (setting, &section->settings) {
		*line = setting->line;
		char *problem = check_key(section, shape, setting->key);
		if (problem)
			return problem;
	}
	for (size_t i = 0; shape && i < CH_LENGTH(shape->needs) && shape->needs[i]; i++) {
		const char *needs = shape->needs[i];
		*line = head->line;
		if (!any_of(section, needs))
			return ch_format(strchr(needs, ' ') ? "`%s` needs one of: %s" : "`%s` needs `%s`",
			                 shape->key, needs);
	}
	return NULL;
}
