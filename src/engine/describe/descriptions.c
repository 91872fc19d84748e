#include "src/engine/describe/descriptions.h"

#include "base/lines.h"
#include "base/type_keywords.h"
#include "src/engine/describe/expression.h"
#include "src/engine/describe/shape_keys.h"

#include <string.h>

enum value_kind {
	TEXT,
	NUMBER,
	NUMBERS,
	TYPE,
	CHOICE
};

enum {
	TAKES_ARGUMENT = 1,
	TAKES_CONDITION = 2,
	REPEATS = 4,
	IS_SHAPE = 8
};

static const struct key {
	enum ch_section_kind section;
	const char *names;
	enum value_kind value;
	unsigned flags;
	const char *choices;
} keys[] = {
    {CH_SECTION_TYPE, "buffer segments value polymorphic erased pool", NUMBER,
     TAKES_CONDITION | IS_SHAPE, NULL},
    {CH_SECTION_TYPE, "nodes", NUMBERS, TAKES_CONDITION | IS_SHAPE, NULL},
    {CH_SECTION_TYPE, "parts target", TEXT, TAKES_CONDITION | IS_SHAPE, NULL},
    {CH_SECTION_TYPE, "owning destroyed dispatch leaked", NUMBER, 0, NULL},
    {CH_SECTION_TYPE, "links string", NUMBERS, 0, NULL},
    {CH_SECTION_TYPE,
     "when valid size text untyped length capacity end limit first header control mask full slack "
     "pooled stop at hook buckets count per-segment map argument room manager inside free",
     NUMBER, 0, NULL},
    {CH_SECTION_TYPE, "key of stores", TYPE, 0, NULL},
    {CH_SECTION_TYPE, "object label instance", TEXT, 0, NULL},
    {CH_SECTION_TYPE, "called", TEXT, TAKES_CONDITION, NULL},
    {CH_SECTION_TYPE, "owns borrows bytes", TEXT, REPEATS, NULL},
    {CH_SECTION_TYPE, "subtype", TYPE, TAKES_CONDITION | REPEATS, NULL},
    {CH_SECTION_TYPE, "pointer chain", TYPE, TAKES_ARGUMENT | TAKES_CONDITION | REPEATS, NULL},
    {CH_SECTION_TYPE, "counted", TEXT, TAKES_ARGUMENT | REPEATS, NULL},
    {CH_SECTION_TYPE, "active", TEXT, TAKES_CONDITION | REPEATS, NULL},
    {CH_SECTION_TYPE, "holds", CHOICE, 0, "alone shared borrowed"},
    {CH_SECTION_TYPE, "others", CHOICE, TAKES_CONDITION, "members nothing words shapes"},
    {CH_SECTION_TYPE, "is", CHOICE, REPEATS,
     "header hidden shown transparent borrowed uninitialized bytes polymorphic generic inside"},
    {CH_SECTION_STRUCT, "when", NUMBER, 0, NULL},
    {CH_SECTION_STRUCT, "member", TYPE, TAKES_ARGUMENT | REPEATS, NULL},
    {CH_SECTION_OBJECT, "when valid size name owner leaf longest-header", NUMBER, 0, NULL},
    {CH_SECTION_OBJECT, "header", NUMBERS, 0, NULL},
    {CH_SECTION_OBJECT, "type", TYPE, TAKES_CONDITION | REPEATS, NULL},
    {CH_SECTION_PART, "size valid waste hook slack", NUMBER, 0, NULL},
    {CH_SECTION_PART, "called", TEXT, 0, NULL},
    {CH_SECTION_PART, "link", NUMBERS, TAKES_ARGUMENT | TAKES_CONDITION | REPEATS, NULL},
    {CH_SECTION_PART, "elements keys values words", NUMBERS, TAKES_CONDITION | REPEATS, NULL},
    {CH_SECTION_PREFIX, "size text length capacity valid", NUMBER, 0, NULL},
    {CH_SECTION_PREFIX, "type", TYPE, 0, NULL},
    {CH_SECTION_LEAKED, "valid", NUMBER, 0, NULL},
    {CH_SECTION_STRIPPED, "when size skip at valid text ring", NUMBER, 0, NULL},
    {CH_SECTION_STRIPPED, "block links", NUMBERS, 0, NULL},
    {CH_SECTION_NAMES,
     "chain branch back-link back end not-end count length size capacity tag tag-filler header "
     "key address stale io-variables allocator-objects library-types hidden-types hidden-members "
     "cxx-modules other-cxx-modules rust-library-types rust-callers",
     TEXT, REPEATS, NULL},
    {CH_SECTION_DEFINE, "*", NUMBER, 0, NULL},
    {CH_SECTION_CHAINS, "*", TEXT, 0, NULL},
};

static const char *const section_names[] = {
    [CH_SECTION_HINTS] = "hints",   [CH_SECTION_TYPE] = "type",
    [CH_SECTION_PREFIX] = "prefix", [CH_SECTION_LEAKED] = "leaked",
    [CH_SECTION_NAMES] = "names",   [CH_SECTION_DEFINE] = "define",
    [CH_SECTION_CHAINS] = "chains", [CH_SECTION_STRIPPED] = "stripped",
    [CH_SECTION_PART] = "part",     [CH_SECTION_STRUCT] = "struct",
    [CH_SECTION_OBJECT] = "object",
};

// The pattern ends at a space. Only the last star is ever tried again, so the time is bounded.
static bool pattern_matches(const char *pattern, const char *name)
{
	const char *after_star = NULL, *resume = NULL;
	while (*name) {
		if (*pattern == '*') {
			after_star = ++pattern;
			resume = name;
		} else if (*pattern == *name && *pattern != ' ') {
			pattern++;
			name++;
		} else if (after_star) {
			pattern = after_star;
			name = ++resume;
		} else {
			return false;
		}
	}
	pattern += strspn(pattern, "*");
	return !*pattern || *pattern == ' ';
}

bool ch_patterns_match(const char *patterns, const char *name)
{
	for (const char *at = patterns; *at; at = strchrnul(at, ' '), at += *at == ' ') {
		if (*at != ' ' && (*at == *name || *at == '*') && pattern_matches(at, name))
			return true;
	}
	return false;
}

const struct ch_setting *ch_setting_of(const struct ch_section *section, const char *key)
{
	CH_FOR_EACH (setting, &section->settings) {
		if (*setting->key == *key && strcmp(setting->key, key) == 0)
			return setting;
	}
	return NULL;
}

static const struct key *key_for(enum ch_section_kind section, const char *name)
{
	for (size_t i = 0; i < CH_LENGTH(keys); i++) {
		if (keys[i].section == section && ch_patterns_match(keys[i].names, name))
			return &keys[i];
	}
	return NULL;
}

static char *trimmed(char *text)
{
	text += *text == ' ';
	size_t length = strlen(text);
	if (length && text[length - 1] == ' ')
		text[length - 1] = '\0';
	return text;
}

// Ends the text at the separator, and returns what follows it; or NULL.
static char *cut(char *text, const char *separator)
{
	char *found = strstr(text, separator);
	if (!found)
		return NULL;
	*found = '\0';
	return trimmed(found + strlen(separator));
}

// The functions below return what is wrong with a line, for the caller to free, or NULL.

static char *check_value(const struct key *key, const struct ch_setting *setting)
{
	if (key->value == CHOICE && !ch_patterns_match(key->choices, setting->value))
		return ch_format("`%s` takes one of: %s", setting->key, key->choices);
	char *problem = NULL;
	if (key->value == NUMBER || key->value == NUMBERS)
		problem = ch_expression_check(setting->value, key->value == NUMBERS);
	else if (key->value == TYPE)
		problem = ch_type_expression_check(setting->value);
	const char *const clauses[] = {setting->at, setting->times, setting->width, setting->condition};
	for (size_t i = 0; !problem && i < CH_LENGTH(clauses); i++)
		problem = clauses[i] ? ch_expression_check(clauses[i], false) : NULL;
	if (!problem && !setting->at &&
	    (setting->times || setting->width || strcmp(setting->key, "chain") == 0) &&
	    key->value == TYPE)
		return ch_format("this `%s` needs an `at`", setting->key);
	return problem;
}

static char *check_setting(const struct ch_section *section, const struct ch_setting *setting)
{
	const struct key *key = key_for(section->kind, setting->key);
	if (!key)
		return ch_format("a [%s] section has no key `%.40s`; [hints] starts a list of hints",
		                 section_names[section->kind], setting->key);
	if (!setting->argument != !(key->flags & TAKES_ARGUMENT))
		return ch_format(setting->argument ? "`%s` takes nothing before the `=`"
		                                   : "`%s` needs the name of a %s before the `=`",
		                 setting->key, section->kind == CH_SECTION_PART ? "part" : "member");
	if (setting->condition && !(key->flags & TAKES_CONDITION))
		return ch_format("`%s` takes no `if`", setting->key);
	CH_FOR_EACH (earlier, &section->settings) {
		if (key->flags & IS_SHAPE && key_for(section->kind, earlier->key)->flags & IS_SHAPE)
			return ch_format("this section has its shape on line %u", earlier->line);
		if (!(key->flags & REPEATS) && strcmp(earlier->key, setting->key) == 0)
			return ch_format("`%s` is set on line %u already", setting->key, earlier->line);
	}
	return check_value(key, setting);
}

static char *add_setting(struct ch_section *section, char *text, unsigned line, bool checks)
{
	enum {
		MOST_SETTINGS = 1024
	};
	char *value = cut(text, "=");
	if (!value || !*value || !*text)
		return ch_strdup("expected `key = value`");
	if (section->settings.count == MOST_SETTINGS)
		return ch_format("a section has at most %d lines", MOST_SETTINGS);
	struct ch_setting setting = {.key = trimmed(text), .value = value, .line = line};
	setting.argument = cut(text, " ");
	setting.condition = cut(value, " if ");
	bool is_pointer = section->kind == CH_SECTION_TYPE && setting.argument;
	if (is_pointer) {
		setting.width = cut(value, " width ");
		setting.times = cut(value, " times ");
		setting.at = cut(value, " at ");
		setting.as = cut(value, " as ");
	}
	// As in a hint, the star that makes the type a pointer's may be written or left out.
	if (is_pointer && ch_ends_with(value, "*")) {
		value[strlen(value) - 1] = '\0';
		setting.value = trimmed(value);
	}
	char *problem = checks ? check_setting(section, &setting) : NULL;
	if (!problem)
		CH_PUSH(&section->settings, setting);
	return problem;
}

static char *read_heading(char *text, struct ch_section *section)
{
	if (!ch_ends_with(text, "]"))
		return ch_strdup("expected a heading like `[type ring]`");
	text[strlen(text) - 1] = '\0';
	text = trimmed(text + 1);
	section->subject = cut(text, " ");
	section->is_rust = strcmp(text, "rust-type") == 0;
	const char *kind = section->is_rust ? "type" : text;
	while (section->kind < CH_LENGTH(section_names) &&
	       strcmp(section_names[section->kind], kind) != 0)
		section->kind++;
	if (section->kind == CH_LENGTH(section_names))
		return ch_strdup("a section is one of: hints, type, prefix, leaked, stripped, names, "
		                 "define, chains, part, struct, object, rust-type");
	bool needs_subject = section->kind == CH_SECTION_TYPE || section->kind == CH_SECTION_PREFIX ||
	                     section->kind == CH_SECTION_LEAKED ||
	                     section->kind == CH_SECTION_STRIPPED || section->kind >= CH_SECTION_PART;
	if (needs_subject != (section->subject != NULL))
		return ch_format(needs_subject ? "[%s] needs a name" : "[%s] takes no name", text);
	return NULL;
}

// For a section whose last line has been read. It may be NULL.
static struct ch_error *check_section(const struct ch_section *section, const ch_lines *lines)
{
	if (!section || section->kind != CH_SECTION_TYPE)
		return NULL;
	unsigned number = 0;
	CH_AUTO_FREE char *problem = ch_shape_keys_check(section, &number);
	if (!problem)
		return NULL;
	const struct ch_line *line = lines->items;
	while (line->number != number)
		line++;
	return ch_line_error(section->path, line, problem);
}

static struct ch_error *add_lines(const char *path, const ch_lines *lines, bool checks,
                                  struct ch_descriptions *descriptions)
{
	struct ch_section *section = NULL;
	CH_FOR_EACH (line, lines) {
		CH_AUTO_FREE char *problem = NULL;
		if (*line->text == '[') {
			CH_TRY(check_section(checks ? section : NULL, lines));
			// The kind of a section is no keyword.
			CH_AUTO_FREE char *plain = ch_starts_with(line->text, "[struct ")
			                               ? ch_strdup(line->text)
			                               : ch_without_type_keywords(line->text);
			struct ch_section added = {.path = path, .line = line->number};
			problem = read_heading(ch_arena_strdup(&descriptions->arena, plain), &added);
			if (!problem) {
				CH_PUSH(&descriptions->sections, added);
				section = &descriptions->sections.items[descriptions->sections.count - 1];
			}
		} else if (section && section->kind != CH_SECTION_HINTS) {
			problem = add_setting(section, ch_arena_strdup(&descriptions->arena, line->text),
			                      line->number, checks);
		} else {
			CH_TRY(ch_hints_add(path, line, &descriptions->hints));
		}
		if (problem)
			return ch_line_error(path, line, problem);
	}
	return check_section(checks ? section : NULL, lines);
}

struct ch_error *ch_descriptions_read(const char *path, struct ch_descriptions *descriptions)
{
	CH_AUTO_LINES lines = {0};
	CH_TRY(ch_lines_read(path, &lines));
	return add_lines(path, &lines, true, descriptions);
}

// These files have none of the oddities that ch_lines_read mends, and every run pays for them.
struct ch_error *ch_descriptions_add_built_in(struct ch_descriptions *descriptions, bool checks)
{
	for (const struct ch_built_in_file *file = ch_built_in_files; file->path; file++) {
		CH_AUTO_LINES lines = {0};
		unsigned number = 1;
		for (const char *at = file->text; *at; at += *at == '\n', number++) {
			const char *end = strchrnul(at, '\n');
			if (end > at && *at != '#')
				CH_PUSH(&lines, (struct ch_line){ch_strndup(at, end - at), number});
			at = end;
		}
		CH_TRY(add_lines(file->path, &lines, checks, descriptions));
	}
	return NULL;
}

void ch_descriptions_release(struct ch_descriptions *descriptions)
{
	ch_hints_release(&descriptions->hints);
	CH_FOR_EACH (section, &descriptions->sections)
		CH_ARRAY_RELEASE(&section->settings);
	CH_ARRAY_RELEASE(&descriptions->sections);
	ch_arena_release(&descriptions->arena);
}
