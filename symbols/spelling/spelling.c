// A recursive-descent parser for type names, which writes its own spelling as it reads.
//
//   argument   = value | type
//   type       = { qualifier | builtin word | name } declarator
//   name       = component { [ "(" parameters ")" qualifiers ] "::" component }
//   component  = identifier [ "<" arguments ">" ] | lambda | unnamed type | anonymous namespace
//              | "?"
//
// A component with parameters is a function. Compilers disagree on how to print one as a scope,
// and clang does not print it at all, so a local class goes by its own name and a lambda by the
// bare name of the outermost function.
#include "symbols/spelling/spelling.h"

#include "base/array.h"
#include "symbols/spelling/builtin.h"
#include "symbols/spelling/literal.h"
#include "symbols/spelling/parser.h"
#include "symbols/spelling/std_names.h"
#include "symbols/util/hash.h"
#include "symbols/util/limits.h"

#include <ctype.h>

// A qualified name, as far as it has been read.
struct name {
	struct ch_text full, bare;
	char *function; // the bare name of the outermost function among its scopes
	char *last;     // the latest identifier
};

static void parse_type(struct ch_parser *in, struct ch_text *out, struct ch_text *bare);
static void parse_argument(struct ch_parser *in, struct ch_text *out);

static bool enter(struct ch_parser *in)
{
	if (++in->depth > CH_MAX_NESTING)
		in->failed = true;
	return !in->failed;
}

// Formatting would cost more than all the parsing.
static void add_pair(struct ch_text *out, const char *first, const char *second)
{
	ch_text_add(out, first);
	ch_text_add(out, second);
}

static void append_component(struct name *name, const char *text)
{
	add_pair(&name->full, name->full.length ? "::" : "", text);
	add_pair(&name->bare, name->bare.length ? "::" : "", text);
}

static void restart_name(struct name *name)
{
	ch_text_truncate(&name->full, 0);
	ch_text_truncate(&name->bare, 0);
}

static void enter_function(struct ch_parser *in, struct name *name)
{
	in->is_private = true;
	if (!name->function)
		name->function = ch_strdup(ch_text_string(&name->bare));
	if (in->speller->keeps_functions && in->depth == 1)
		ch_text_add(&name->full, "()");
	else
		restart_name(name);
}

// From the text of "(lambda at FILE:LINE:COLUMN)".
static const char *name_clang_lambda(const struct ch_parser *in, const char *start)
{
	if (!in->speller->lambda_at)
		return NULL;
	start += strlen("(lambda at ");
	CH_AUTO_FREE char *place = ch_strndup(start, in->at - start);
	char *colon = NULL;
	for (int field = 0; field < 2; field++) {
		if (!(colon = strrchr(place, ':')))
			return NULL;
		*colon = 0;
	}
	return in->speller->lambda_at(in->speller->context, place, strtoul(colon + 1, NULL, 10));
}

static bool parse_lambda(struct ch_parser *in, struct name *name)
{
	bool has_place = ch_parser_at(in, "(lambda at ");
	const char *start = in->at;
	if (ch_parser_at(in, "$_") && isdigit((uint8_t)start[2]))
		in->at += ch_word_length(start);
	else if (has_place || ch_parser_at(in, "<lambda") || ch_parser_at(in, "{lambda"))
		ch_parser_skip_group(in);
	else
		return false;
	if (in->failed)
		return true;

	if (!name->function)
		name->function = ch_strdup(ch_text_string(&name->bare));
	const char *known = has_place ? name_clang_lambda(in, start) : NULL;
	CH_AUTO_FREE char *text = NULL;
	if (ch_starts_with(start, "<lambda in "))
		text = ch_strndup(start, in->at - start);
	else if (known || !*name->function)
		text = ch_strdup(known ? known : "<lambda>");
	else
		text = ch_format("<lambda in %s>", name->function);
	restart_name(name);
	append_component(name, text);
	return in->is_private = true;
}

static bool at_unnamed(struct ch_parser *in)
{
	if (!ch_parser_peek(in) || !strchr("(<{", *in->at))
		return false;
	return ch_starts_with(in->at + 1, "anonymous") || ch_starts_with(in->at + 1, "unnamed");
}

static bool parse_unnamed(struct ch_parser *in, struct name *name)
{
	if (ch_parser_accept(in, "?")) {
		append_component(name, "?");
		return in->is_private = true;
	}
	if (!at_unnamed(in))
		return false;
	const char *kind = in->at + 1 + ch_word_length(in->at + 1);
	ch_parser_skip_group(in);
	if (ch_starts_with(kind, " union"))
		append_component(name, "<anonymous union>");
	else if (ch_starts_with(kind, " enum"))
		append_component(name, "<anonymous enum>");
	else if (*kind == ' ' && !ch_starts_with(kind, " namespace"))
		append_component(name, "<anonymous struct>");
	return in->is_private = true;
}

// The length of what follows the word `operator`.
static size_t operator_length(const char *text)
{
	static const char *const signs[] = {"()", "[]", "<=>", "<<=", "<<", "<=", "<"};
	for (size_t i = 0; i < CH_LENGTH(signs); i++) {
		if (ch_starts_with(text, signs[i]))
			return strlen(signs[i]);
	}
	size_t length = strspn(text, "+-*/%^&|~!=>,");
	return length ? length : strcspn(text, "(");
}

static void parse_template_arguments(struct ch_parser *in, struct name *name)
{
	CH_ARRAY(char *) arguments = {0};
	while (ch_parser_peek(in) && *in->at != '>') {
		CH_AUTO_TEXT argument = {0};
		parse_argument(in, &argument);
		if (argument.length) // the demangler prints an empty pack as an empty argument
			CH_PUSH(&arguments, ch_text_take(&argument));
		if (!ch_parser_accept(in, ","))
			break;
	}
	ch_parser_expect(in, ">");

	const char *bare = ch_text_string(&name->bare), *alias = ch_std_char_alias(bare);
	size_t count = ch_std_written_arguments(bare, arguments.items, arguments.count);
	const char *iterator = ch_std_list_iterator(bare);
	const char *only = count == 1 && arguments.count ? arguments.items[0] : "";
	if (alias && (strcmp(only, "char") == 0 || strcmp(only, "wchar_t") == 0)) {
		ch_text_truncate(&name->full, 0);
		ch_text_format(&name->full, "std::%s%s", *only == 'w' ? "w" : "", alias);
	} else if (iterator && arguments.count) {
		ch_text_truncate(&name->full, 0);
		ch_text_format(&name->full, "std::list<%s>::%s", arguments.items[0], iterator);
	} else {
		ch_text_add(&name->full, ch_ends_with(bare, "<") ? " <" : "<");
		for (size_t i = 0; i < count && i < arguments.count; i++)
			add_pair(&name->full, i ? ", " : "", arguments.items[i]);
		ch_text_add(&name->full, ">");
		ch_std_use_alias(&name->full);
	}
	CH_FOR_EACH (argument, &arguments)
		free(*argument);
	CH_ARRAY_RELEASE(&arguments);
}

uint64_t ch_namespace_key(const char *parent, const char *name)
{
	return ch_hash_pair(ch_hash_text(parent), ch_hash_text(name));
}

static bool is_inline_namespace(struct ch_parser *in, const struct name *name, const char *word)
{
	if (!ch_parser_at(in, "::"))
		return false;
	if (ch_starts_with(ch_text_string(&name->bare), "std") && ch_std_is_inline_namespace(word))
		return true;
	const struct ch_map *known = in->speller->inline_namespaces;
	return known && ch_map_get(known, ch_namespace_key(name->last ? name->last : "", word)).number;
}

static void parse_identifier(struct ch_parser *in, struct name *name)
{
	size_t length = ch_parser_peek(in) == '~';
	length += ch_word_length(in->at + length);
	if (length == strlen("operator") && ch_starts_with(in->at, "operator"))
		length += operator_length(in->at + length);
	if (!length) {
		in->failed = true;
		return;
	}
	char *word = ch_strndup(in->at, length);
	in->at += length;
	while (ch_parser_at(in, "[abi:"))
		ch_parser_skip_group(in);
	if (!is_inline_namespace(in, name, word))
		append_component(name, word);
	free(name->last);
	name->last = word;
	if (ch_parser_accept(in, "<"))
		parse_template_arguments(in, name);
}

// Takes "(parameters) const" if a "::" follows, which makes the last component a function.
static bool accept_function_scope(struct ch_parser *in)
{
	struct ch_parser ahead = *in;
	if (ch_parser_peek(&ahead) == '(')
		ch_parser_skip_group(&ahead);
	while (ch_parser_accept(&ahead, "const") || ch_parser_accept(&ahead, "volatile") ||
	       ch_parser_accept(&ahead, "&") || ch_parser_accept(&ahead, "mutable")) {
	}
	if (!ch_parser_at(&ahead, "::") || ch_parser_at(in, "::"))
		return false;
	in->at = ahead.at;
	return true;
}

static void parse_name(struct ch_parser *in, struct ch_text *out, struct ch_text *bare)
{
	struct name name = {0};
	ch_parser_accept(in, "::");
	do {
		if (ch_parser_peek(in) == '*') { // a pointer to member
			ch_text_add(&name.full, "::");
			break;
		}
		if (!parse_lambda(in, &name) && !parse_unnamed(in, &name))
			parse_identifier(in, &name);
		// The demangler knows no parameters for main.
		if (accept_function_scope(in) ||
		    (ch_parser_at(in, "::") && strcmp(ch_text_string(&name.full), "main") == 0))
			enter_function(in, &name);
	} while (ch_parser_accept(in, "::"));
	ch_text_add(out, ch_text_string(&name.full));
	if (bare)
		ch_text_add(bare, ch_text_string(&name.bare));
	ch_text_release(&name.full);
	ch_text_release(&name.bare);
	free(name.function);
	free(name.last);
}

static bool at_name(struct ch_parser *in)
{
	return ch_is_word_char(ch_parser_peek(in)) || at_unnamed(in) || ch_parser_at(in, "::") ||
	       ch_parser_at(in, "<lambda") || ch_parser_at(in, "{lambda") ||
	       ch_parser_at(in, "(lambda at ");
}

// A space, unless the text ends with a sign that binds to what follows.
static void add_gap(struct ch_text *out)
{
	if (out->length && !strchr("*&(:", out->bytes[out->length - 1]))
		ch_text_add(out, " ");
}

// Tells "(*)" and "(Class::*)" from a parameter list.
static bool at_inner_declarator(const struct ch_parser *in)
{
	const char *end = ch_after_group(in->at);
	return in->at[1] == '*' || in->at[1] == '&' ||
	       (end && end - in->at > 4 && ch_starts_with(end - 4, "::*)"));
}

static void parse_parameters(struct ch_parser *in, struct ch_text *out)
{
	ch_text_add(out, "(");
	if (!ch_parser_accept(in, "void)")) {
		for (bool first = true; ch_parser_peek(in) != ')' && (first || ch_parser_accept(in, ","));
		     first = false) {
			ch_text_add(out, first ? "" : ", ");
			if (ch_parser_accept(in, "..."))
				ch_text_add(out, "...");
			else
				parse_type(in, out, NULL);
		}
		ch_parser_expect(in, ")");
	}
	ch_text_add(out, ")");
}

static void parse_declarator(struct ch_parser *in, struct ch_text *out)
{
	for (char next; (next = ch_parser_peek(in));) {
		if (next == '*' || next == '&') {
			add_gap(out);
			ch_text_add_bytes(out, in->at++, 1);
		} else if (ch_parser_accept(in, "[")) {
			ch_parser_peek(in);
			ch_text_format(out, "[%.*s]", (int)strspn(in->at, "0123456789"), in->at);
			in->at += ch_word_length(in->at);
			ch_parser_expect(in, "]");
		} else if (at_name(in)) { // a qualifier, or the class of a pointer to member
			add_gap(out);
			parse_name(in, out, NULL);
		} else if (next == '(' && at_inner_declarator(in)) {
			in->at++;
			add_gap(out);
			ch_text_add(out, "(");
			if (enter(in))
				parse_declarator(in, out);
			in->depth--;
			ch_parser_expect(in, ")");
			ch_text_add(out, ")");
		} else if (ch_parser_accept(in, "(")) {
			parse_parameters(in, out);
		} else {
			break;
		}
	}
}

static void parse_type(struct ch_parser *in, struct ch_text *out, struct ch_text *bare)
{
	CH_AUTO_TEXT base = {0};
	struct ch_builtin builtin = {0};
	bool is_const = false, is_volatile = false, has_name = false;
	enter(in);
	while (ch_parser_peek(in)) {
		if (ch_parser_accept(in, "const")) {
			is_const = true;
		} else if (ch_parser_accept(in, "volatile")) {
			is_volatile = true;
		} else if (!has_name && ch_builtin_accept_word(in, &builtin)) {
			builtin.present = true;
		} else if (ch_parser_accept(in, "struct") || ch_parser_accept(in, "class") ||
		           ch_parser_accept(in, "union") || ch_parser_accept(in, "enum")) {
			continue;
		} else if (!has_name && !builtin.present) {
			parse_name(in, &base, bare);
			has_name = true;
		} else {
			break;
		}
	}
	if (builtin.present)
		ch_builtin_write(&builtin, &base);
	add_pair(out, is_const ? "const " : "", is_volatile ? "volatile " : "");
	ch_text_add(out, ch_text_string(&base));
	parse_declarator(in, out);
	in->depth--;
}

static void parse_argument(struct ch_parser *in, struct ch_text *out)
{
	if (ch_parser_peek(in) == ',' || ch_parser_peek(in) == '>')
		return;
	CH_AUTO_TEXT cast = {0};
	CH_AUTO_TEXT cast_name = {0};
	if (ch_parser_peek(in) == '(' && !at_name(in)) {
		in->at++;
		parse_type(in, &cast, &cast_name);
		ch_parser_expect(in, ")");
	}
	if (!ch_literal_parse(in, ch_text_string(&cast), !cast_name.length, out)) {
		ch_parser_accept(in, "&");
		parse_type(in, out, NULL);
	}
}

struct ch_spelling ch_spell(const struct ch_speller *speller, const char *text)
{
	struct ch_parser in = {.speller = speller, .at = text, .failed = strlen(text) > CH_MAX_NAME};
	CH_AUTO_TEXT name = {0};
	CH_AUTO_TEXT bare = {0};
	parse_type(&in, &name, &bare);
	if (ch_parser_peek(&in) || in.failed) {
		ch_text_truncate(&name, 0);
		ch_text_add_bytes(&name, text, strnlen(text, CH_MAX_NAME));
		in.is_private |= strstr(text, "lambda") || strstr(text, "anonymous") || strchr(text, '?');
	}
	return (struct ch_spelling){
	    .name = ch_arena_strdup(speller->arena, ch_text_string(&name)),
	    .bare = ch_arena_strdup(speller->arena, ch_text_string(&bare)),
	    .is_private = in.is_private,
	};
}

bool ch_spelling_argument(const char *name, size_t index, struct ch_slice *ret)
{
	const char *open = strchr(name, '<');
	if (!open || open == name || strlen(open) > CH_MAX_NAME)
		return false;
	struct ch_parser in = {.speller = &(struct ch_speller){0}, .at = open + 1};
	for (size_t position = 0; ch_parser_peek(&in) && *in.at != '>'; position++) {
		const char *start = in.at;
		CH_AUTO_TEXT ignored = {0};
		parse_argument(&in, &ignored);
		if (position == index) {
			*ret = (struct ch_slice){start, in.at - start};
			return !in.failed;
		}
		if (!ch_parser_accept(&in, ","))
			break;
	}
	return false;
}
