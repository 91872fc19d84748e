#include "src/query/stack_pattern.h"

#include "base/alloc.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

// As in the sanitizers, each run of plain characters is taken where it first occurs and is not
// tried again further on, so `a$` does not match "aba". What follows a `$` is ignored.
bool ch_sanitizer_match(const char *pattern, const char *name)
{
	if (!*name)
		return false;
	bool is_anchored = *pattern == '^', follows_star = false;
	for (pattern += is_anchored; *pattern && *pattern != '$'; is_anchored = false) {
		follows_star = *pattern == '*';
		size_t length = follows_star ? 1 : strcspn(pattern, "*$");
		if (!follows_star) {
			const char *found = memmem(name, strlen(name), pattern, length);
			if (!found || (is_anchored && found != name))
				return false;
			name = found + length;
		}
		pattern += length;
	}
	return !*pattern || follows_star || !*name;
}

static bool is_name_byte(char byte)
{
	return isalnum((unsigned char)byte) || byte == '_';
}

// Where the function's name lies in `void *make<int>(int) const`: from after the return type, up to
// and including the parenthesis. Without parameters, that is all of the text.
static void find_name(const char *text, const char **start, const char **end)
{
	const char *after_space = *start = text;
	*end = text + strlen(text);
	// `run(int)::Local::make` is not `run`.
	if (strstr(text, ")::"))
		return;
	int depth = 0;
	for (const char *at = text; *at; at++) {
		depth += (*at == '<') - (*at == '>' && depth);
		if (!depth && *at == ' ' && !strstr(text, "operator"))
			after_space = at + 1;
		if (!depth && *at == '(' && at > text && (is_name_byte(at[-1]) || at[-1] == '>')) {
			*start = after_space;
			*end = at + 1;
			return;
		}
	}
}

// The result is for a name that is written as `::make<int>(`.
static char *shorten_function(const char *text)
{
	static const char *const hidden_scopes[] = {"(anonymous namespace)::", "__cxx11::", "__1::"};
	CH_AUTO_TEXT plain = {0};
	for (const char *at = text; *at;) {
		size_t skipped = 0;
		for (size_t i = 0; i < CH_LENGTH(hidden_scopes); i++)
			skipped += ch_starts_with(at, hidden_scopes[i]) ? strlen(hidden_scopes[i]) : 0;
		// Nothing tells which functions are in such a scope, so a name must follow.
		if (!skipped || !is_name_byte(at[skipped]))
			ch_text_add_bytes(&plain, at, skipped = 1);
		else if (!ch_ends_with(ch_text_string(&plain), "::") &&
		         !ch_ends_with(ch_text_string(&plain), " ") &&
		         strcmp(ch_text_string(&plain), "^") != 0)
			ch_text_add(&plain, "::");
		at += skipped;
	}
	const char *whole = ch_text_string(&plain), *start, *end;
	find_name(whole, &start, &end);
	if (strcmp(whole, text) == 0 && !ch_ends_with(text, "(") && !*end)
		return NULL;
	bool is_anchored = start > whole || *start == '^';
	start += *start == '^';
	return ch_format("%s%.*s", is_anchored ? "^::" : "", (int)(end - start), start);
}

struct ch_stack_pattern ch_stack_pattern_parse(const char *text)
{
	return (struct ch_stack_pattern){ch_strdup(text), shorten_function(text)};
}

void ch_stack_pattern_release(struct ch_stack_pattern *pattern)
{
	free(pattern->text);
	free(pattern->short_function);
}

bool ch_stack_pattern_matches_function(const struct ch_stack_pattern *pattern, const char *name)
{
	if (!pattern->text || !*name)
		return false;
	if (ch_sanitizer_match(pattern->text, name))
		return true;
	CH_AUTO_FREE char *call = pattern->short_function ? ch_format("::%s(", name) : NULL;
	return call && ch_sanitizer_match(pattern->short_function, call);
}

// LeakSanitizer puts the folder of the compilation before a relative path.
bool ch_stack_pattern_matches_file(const struct ch_stack_pattern *pattern, const char *path)
{
	if (!pattern->text || !*path)
		return false;
	CH_AUTO_FREE char *in_folder = *path == '/' ? NULL : ch_format("./%s", path);
	return ch_sanitizer_match(pattern->text, in_folder ?: path);
}

// LeakSanitizer knows a library by the link that was loaded, `libz.so.1`, and a dump by the file
// that it leads to, `libz.so.1.2.13`.
bool ch_stack_pattern_matches_module(const struct ch_stack_pattern *pattern, const char *path)
{
	if (!pattern->text)
		return false;
	if (ch_sanitizer_match(pattern->text, path))
		return true;
	const char *suffix = strstr(ch_base_name(path), ".so.");
	const char *minor = suffix ? strchr(suffix + strlen(".so."), '.') : NULL;
	CH_AUTO_FREE char *link = minor ? ch_strndup(path, minor - path) : NULL;
	return link && ch_sanitizer_match(pattern->text, link);
}
