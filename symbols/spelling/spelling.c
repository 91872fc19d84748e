// A recursive-descent parser for type names, which writes its own spelling as it reads.
//
//   argument   = value | type
//   type       = { qualifier | builtin word | name } declarator
//   name       = component { [ "(" parameters ")" qualifiers ] "::" component }
//   component  = identifier [ "<" arguments ">" ] | lambda | unnamed type | anonymous namespace |
//   "?"
//
// A component with parameters is a function. Compilers disagree on how to print one as a scope,
// and clang does not print it at all, so a local class goes by its own name and a lambda by the
// bare name of the outermost function.
#include "symbols/spelling/spelling.h"

#include "base/array.h"
#include "symbols/spelling/std_names.h"
#include "symbols/util/hash.h"
#include "symbols/util/limits.h"

#include <ctype.h>
#include <inttypes.h>

struct parser {
	const struct ch_speller *speller;
	const char *at;
	unsigned depth;
	bool failed, is_private;
};

// A qualified name, as far as it has been read.
struct name {
	struct ch_text full, bare;
	char *function; // the bare name of the outermost function among its scopes
	char *last;     // the latest identifier
};

static void parse_type(struct parser *in, struct ch_text *out, struct ch_text *bare);
static void parse_argument(struct parser *in, struct ch_text *out);

static bool is_word_char(char c)
{
	return isalnum((uint8_t)c) || c == '_' || c == '$' || (uint8_t)c >= 0x80;
}

static size_t word_length(const char *text)
{
	size_t length = 0;
	while (is_word_char(text[length]))
		length++;
	return length;
}

static char peek(struct parser *in)
{
	while (isspace((uint8_t)*in->at))
		in->at++;
	return in->failed ? 0 : *in->at;
}

static bool looking_at(struct parser *in, const char *token)
{
	return peek(in) == *token && ch_starts_with(in->at, token);
}

// A token that is a word must be the whole word.
static bool accept(struct parser *in, const char *token)
{
	if (!looking_at(in, token))
		return false;
	size_t length = strlen(token);
	if (is_word_char(token[length - 1]) && is_word_char(in->at[length]))
		return false;
	in->at += length;
	return true;
}

static void expect(struct parser *in, const char *token)
{
	if (!accept(in, token))
		in->failed = true;
}

static bool enter(struct parser *in)
{
	if (++in->depth > CH_MAX_NESTING)
		in->failed = true;
	return !in->failed;
}

// What follows the bracket that closes the one at `text`, or NULL.
static const char *after_group(const char *text)
{
	char open = *text, close = open == '(' ? ')' : open + 2; // <>, [] and {} are two apart
	for (size_t depth = 0; *text; text++) {
		depth += *text == open;
		if (*text == close && --depth == 0)
			return text + 1;
	}
	return NULL;
}

static void skip_group(struct parser *in)
{
	const char *end = after_group(in->at);
	if (end)
		in->at = end;
	else
		in->failed = true;
}

static void append_component(struct name *name, const char *text)
{
	ch_text_format(&name->full, "%s%s", name->full.length ? "::" : "", text);
	ch_text_format(&name->bare, "%s%s", name->bare.length ? "::" : "", text);
}

static void restart_name(struct name *name)
{
	ch_text_truncate(&name->full, 0);
	ch_text_truncate(&name->bare, 0);
}

static void enter_function(struct parser *in, struct name *name)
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
static const char *name_clang_lambda(const struct parser *in, const char *start)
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

static bool parse_lambda(struct parser *in, struct name *name)
{
	bool has_place = looking_at(in, "(lambda at ");
	const char *start = in->at;
	if (looking_at(in, "$_") && isdigit((uint8_t)start[2]))
		in->at += word_length(start);
	else if (has_place || looking_at(in, "<lambda") || looking_at(in, "{lambda"))
		skip_group(in);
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

static bool at_unnamed(struct parser *in)
{
	if (!peek(in) || !strchr("(<{", *in->at))
		return false;
	return ch_starts_with(in->at + 1, "anonymous") || ch_starts_with(in->at + 1, "unnamed");
}

static bool parse_unnamed(struct parser *in, struct name *name)
{
	if (accept(in, "?")) {
		append_component(name, "?");
		return in->is_private = true;
	}
	if (!at_unnamed(in))
		return false;
	const char *kind = in->at + 1 + word_length(in->at + 1);
	skip_group(in);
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

static void parse_template_arguments(struct parser *in, struct name *name)
{
	CH_ARRAY(char *) arguments = {0};
	while (peek(in) && *in->at != '>') {
		CH_AUTO_TEXT argument = {0};
		parse_argument(in, &argument);
		if (argument.length) // the demangler prints an empty pack as an empty argument
			CH_PUSH(&arguments, ch_text_take(&argument));
		if (!accept(in, ","))
			break;
	}
	expect(in, ">");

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
			ch_text_format(&name->full, "%s%s", i ? ", " : "", arguments.items[i]);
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

static bool is_inline_namespace(struct parser *in, const struct name *name, const char *word)
{
	if (!looking_at(in, "::"))
		return false;
	if (ch_starts_with(ch_text_string(&name->bare), "std") && ch_std_is_inline_namespace(word))
		return true;
	const struct ch_map *known = in->speller->inline_namespaces;
	return known && ch_map_get(known, ch_namespace_key(name->last ? name->last : "", word)).number;
}

static void parse_identifier(struct parser *in, struct name *name)
{
	size_t length = peek(in) == '~';
	length += word_length(in->at + length);
	if (length == strlen("operator") && ch_starts_with(in->at, "operator"))
		length += operator_length(in->at + length);
	if (!length) {
		in->failed = true;
		return;
	}
	char *word = ch_strndup(in->at, length);
	in->at += length;
	while (looking_at(in, "[abi:"))
		skip_group(in);
	if (!is_inline_namespace(in, name, word))
		append_component(name, word);
	free(name->last);
	name->last = word;
	if (accept(in, "<"))
		parse_template_arguments(in, name);
}

// Takes "(parameters) const" if a "::" follows, which makes the last component a function.
static bool accept_function_scope(struct parser *in)
{
	struct parser ahead = *in;
	if (peek(&ahead) == '(')
		skip_group(&ahead);
	while (accept(&ahead, "const") || accept(&ahead, "volatile") || accept(&ahead, "&") ||
	       accept(&ahead, "mutable")) {
	}
	if (!looking_at(&ahead, "::") || looking_at(in, "::"))
		return false;
	in->at = ahead.at;
	return true;
}

static void parse_name(struct parser *in, struct ch_text *out, struct ch_text *bare)
{
	struct name name = {0};
	accept(in, "::");
	do {
		if (peek(in) == '*') { // a pointer to member
			ch_text_add(&name.full, "::");
			break;
		}
		if (!parse_lambda(in, &name) && !parse_unnamed(in, &name))
			parse_identifier(in, &name);
		// The demangler knows no parameters for main.
		if (accept_function_scope(in) ||
		    (looking_at(in, "::") && strcmp(ch_text_string(&name.full), "main") == 0))
			enter_function(in, &name);
	} while (accept(in, "::"));
	ch_text_add(out, ch_text_string(&name.full));
	if (bare)
		ch_text_add(bare, ch_text_string(&name.bare));
	ch_text_release(&name.full);
	ch_text_release(&name.bare);
	free(name.function);
	free(name.last);
}

static bool at_name(struct parser *in)
{
	return is_word_char(peek(in)) || at_unnamed(in) || looking_at(in, "::") ||
	       looking_at(in, "<lambda") || looking_at(in, "{lambda") || looking_at(in, "(lambda at ");
}

// A space, unless the text ends with a sign that binds to what follows.
static void add_gap(struct ch_text *out)
{
	if (out->length && !strchr("*&(:", out->bytes[out->length - 1]))
		ch_text_add(out, " ");
}

// Tells "(*)" and "(Class::*)" from a parameter list.
static bool at_inner_declarator(const struct parser *in)
{
	const char *end = after_group(in->at);
	return in->at[1] == '*' || in->at[1] == '&' ||
	       (end && end - in->at > 4 && ch_starts_with(end - 4, "::*)"));
}

static void parse_parameters(struct parser *in, struct ch_text *out)
{
	ch_text_add(out, "(");
	if (!accept(in, "void)")) {
		for (bool first = true; peek(in) != ')' && (first || accept(in, ",")); first = false) {
			ch_text_add(out, first ? "" : ", ");
			if (accept(in, "..."))
				ch_text_add(out, "...");
			else
				parse_type(in, out, NULL);
		}
		expect(in, ")");
	}
	ch_text_add(out, ")");
}

static void parse_declarator(struct parser *in, struct ch_text *out)
{
	for (char next; (next = peek(in));) {
		if (next == '*' || next == '&') {
			add_gap(out);
			ch_text_add_bytes(out, in->at++, 1);
		} else if (accept(in, "[")) {
			peek(in);
			ch_text_format(out, "[%.*s]", (int)strspn(in->at, "0123456789"), in->at);
			in->at += word_length(in->at);
			expect(in, "]");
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
			expect(in, ")");
			ch_text_add(out, ")");
		} else if (accept(in, "(")) {
			parse_parameters(in, out);
		} else {
			break;
		}
	}
}

// The words of a built-in type, which may come in any order.
struct builtin {
	bool present, is_signed, is_unsigned, is_short;
	unsigned longs;
	const char *noun;
};

static bool accept_builtin_word(struct parser *in, struct builtin *type)
{
	static const char *const nouns[] = {"int",   "char", "double", "__int128",
	                                    "float", "void", "bool"};
	for (size_t i = 0; i < CH_LENGTH(nouns); i++) {
		if (accept(in, nouns[i])) {
			type->noun = nouns[i];
			return true;
		}
	}
	if (accept(in, "_Bool"))
		type->noun = "bool";
	else if (accept(in, "decltype(nullptr)"))
		type->noun = "std::nullptr_t";
	else if (accept(in, "signed"))
		type->is_signed = true;
	else if (accept(in, "unsigned"))
		type->is_unsigned = true;
	else if (accept(in, "short"))
		type->is_short = true;
	else if (accept(in, "long"))
		type->longs++;
	else
		return false;
	return true;
}

static void write_builtin(const struct builtin *type, struct ch_text *out)
{
	const char *noun = type->noun ? type->noun : "int";
	const char *length = type->longs > 1 ? "long long" : type->longs ? "long" : "short";
	if (type->is_unsigned)
		ch_text_add(out, "unsigned ");
	else if (type->is_signed && strcmp(noun, "char") == 0)
		ch_text_add(out, "signed ");
	if (!type->longs && !type->is_short)
		ch_text_add(out, noun);
	else if (strcmp(noun, "int") == 0)
		ch_text_add(out, length);
	else
		ch_text_format(out, "%s %s", length, noun);
}

static void parse_type(struct parser *in, struct ch_text *out, struct ch_text *bare)
{
	CH_AUTO_TEXT base = {0};
	struct builtin builtin = {0};
	bool is_const = false, is_volatile = false, has_name = false;
	enter(in);
	while (peek(in)) {
		if (accept(in, "const")) {
			is_const = true;
		} else if (accept(in, "volatile")) {
			is_volatile = true;
		} else if (!has_name && accept_builtin_word(in, &builtin)) {
			builtin.present = true;
		} else if (accept(in, "struct") || accept(in, "class") || accept(in, "union") ||
		           accept(in, "enum")) {
			continue;
		} else if (!has_name && !builtin.present) {
			parse_name(in, &base, bare);
			has_name = true;
		} else {
			break;
		}
	}
	if (builtin.present)
		write_builtin(&builtin, &base);
	ch_text_format(out, "%s%s%s", is_const ? "const " : "", is_volatile ? "volatile " : "",
	               ch_text_string(&base));
	parse_declarator(in, out);
	in->depth--;
}

static int64_t parse_character(struct parser *in)
{
	static const char escapes[] = "a\ab\bf\fn\nr\rt\tv\v";
	const char *at = in->at + 1;
	int64_t value = (uint8_t)*at;
	bool is_hex = *at == '\\' && (at[1] == 'x' || at[1] == 'u' || at[1] == 'U');
	if (is_hex || (*at == '\\' && isdigit((uint8_t)at[1]))) {
		char *end;
		value = is_hex ? strtoll(at + 2, &end, 16) : strtoll(at + 1, &end, 8);
		at = end;
	} else if (*at == '\\' && at[1]) {
		const char *escape = isalpha((uint8_t)at[1]) ? strchr(escapes, at[1]) : NULL;
		value = (uint8_t)(escape ? escape[1] : at[1]);
		at += 2;
	} else if (*at) {
		at++;
	}
	in->at = at;
	expect(in, "'");
	return value;
}

// `type` is that of the cast before the value, or "".
static void write_value(const struct parser *in, const char *type, bool is_builtin, int64_t value,
                        struct ch_text *out)
{
	const struct ch_speller *speller = in->speller;
	const char *enumerator = NULL;
	// Compilers write a negative character in 8 bits, in 32, or with a sign.
	if (strcmp(type, "char") == 0 || strcmp(type, "signed char") == 0)
		value = (int64_t)((value & 0xff) ^ 0x80) - 0x80;
	if (strcmp(type, "__gnu_cxx::_Lock_policy") == 0 && value == 2)
		enumerator = "__gnu_cxx::_S_atomic";
	else if (!is_builtin && speller->enumerator)
		enumerator = speller->enumerator(speller->context, type, value);

	if (enumerator)
		ch_text_add(out, enumerator);
	else if (!is_builtin)
		ch_text_format(out, "(%s)%" PRId64, type, value);
	else if (strcmp(type, "bool") == 0)
		ch_text_add(out, value ? "true" : "false");
	else if (strcmp(type, "char") == 0 && value >= ' ' && value <= '~' && !strchr("'\\", value))
		ch_text_format(out, "'%c'", (char)value);
	else if (ch_starts_with(type, "unsigned "))
		ch_text_format(out, "%" PRIu64, (uint64_t)value);
	else
		ch_text_format(out, "%" PRId64, value);
}

// These are keywords, but parse_type reads them as names.
static bool is_wide_character(const char *type)
{
	return strcmp(type, "wchar_t") == 0 || strcmp(type, "char8_t") == 0 ||
	       strcmp(type, "char16_t") == 0 || strcmp(type, "char32_t") == 0;
}

static void parse_argument(struct parser *in, struct ch_text *out)
{
	if (peek(in) == ',' || peek(in) == '>')
		return;
	CH_AUTO_TEXT cast = {0};
	CH_AUTO_TEXT cast_name = {0};
	if (peek(in) == '(' && !at_name(in)) {
		in->at++;
		parse_type(in, &cast, &cast_name);
		expect(in, ")");
	}
	if (looking_at(in, "L'") || looking_at(in, "u'") || looking_at(in, "U'") ||
	    looking_at(in, "u8'")) {
		in->at = strchr(in->at, '\'');
		ch_text_truncate(&cast, 0);
		ch_text_add(&cast, "wchar_t");
	}
	char next = peek(in);
	if (next == '\'') {
		int64_t value = parse_character(in);
		write_value(in, cast.length ? ch_text_string(&cast) : "char", true, value, out);
	} else if (isdigit((uint8_t)next) || next == '-') {
		const char *number = in->at;
		size_t length = 1 + strspn(number + 1, "0123456789");
		in->at += length + word_length(number + length);
		if (cast.length)
			write_value(in, ch_text_string(&cast),
			            !cast_name.length || is_wide_character(ch_text_string(&cast)),
			            (int64_t)strtoull(number, NULL, 10), out);
		else
			ch_text_add_bytes(out, number, length);
	} else {
		accept(in, "&");
		parse_type(in, out, NULL);
	}
}

struct ch_spelling ch_spell(const struct ch_speller *speller, const char *text)
{
	struct parser in = {.speller = speller, .at = text, .failed = strlen(text) > CH_MAX_NAME};
	CH_AUTO_TEXT name = {0};
	CH_AUTO_TEXT bare = {0};
	parse_type(&in, &name, &bare);
	if (peek(&in) || in.failed) {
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
	struct parser in = {.speller = &(struct ch_speller){0}, .at = open + 1};
	for (size_t position = 0; peek(&in) && *in.at != '>'; position++) {
		const char *start = in.at;
		CH_AUTO_TEXT ignored = {0};
		parse_argument(&in, &ignored);
		if (position == index) {
			*ret = (struct ch_slice){start, in.at - start};
			return !in.failed;
		}
		if (!accept(&in, ","))
			break;
	}
	return false;
}
