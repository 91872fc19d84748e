// What the parsers of numbers and of types share.
#pragma once

#include "src/engine/describe/catalog.h"

#include <ctype.h>

struct parser {
	struct ch_binding *binding;
	struct ch_type_catalog *catalog; // NULL when only checking
	struct ch_arena *arena;
	const char *at;
	unsigned terms;
};

static inline struct parser parser_for(struct ch_binding *binding, const char *text)
{
	return (struct parser){binding, binding->catalog, &binding->catalog->arena, text, 0};
}

static inline bool has_failed(const struct parser *parser)
{
	return parser->binding->problem;
}

static inline bool accept(struct parser *parser, const char *token)
{
	parser->at += *parser->at == ' ';
	if (*parser->at != *token || !ch_starts_with(parser->at, token))
		return false;
	parser->at += strlen(token);
	return true;
}

static inline void fail_here(struct parser *parser, const char *wanted)
{
	parser->at += *parser->at == ' ';
	if (*parser->at)
		ch_binding_fail(parser->binding, "expected %s before `%.20s`", wanted, parser->at);
	else
		ch_binding_fail(parser->binding, "expected %s at the end", wanted);
}

static inline void expect(struct parser *parser, const char *token)
{
	if (!accept(parser, token)) {
		CH_AUTO_FREE char *quoted = ch_format("`%s`", token);
		fail_here(parser, quoted);
	}
}

static inline bool is_name_byte(char byte)
{
	return isalnum((unsigned char)byte) || byte == '_' || byte & 0x80;
}

// A name, in which these other bytes may stand between two of its own. The caller frees it.
static inline char *read_name(struct parser *parser, const char *joiners)
{
	parser->at += *parser->at == ' ';
	const char *start = parser->at, *at = start;
	while (is_name_byte(*at) || (at > start && *at && strchr(joiners, *at) && is_name_byte(at[1])))
		at++;
	parser->at = at;
	if (at == start)
		fail_here(parser, "a name");
	return ch_strndup(start, at - start);
}

static inline bool find_member(struct parser *parser, const struct ch_type *type, const char *path,
                               struct ch_member *member)
{
	if (type && ch_member_find(type, path, member))
		return true;
	ch_binding_fail(parser->binding, "there is no member `%s`", path);
	return false;
}

// These read the arguments of a function that gives a constant.
uint64_t ch_ask_of_type(struct parser *parser, const char *function);
bool ch_ask_of_patterns(struct parser *parser, const char *function);
// An allocator, a comparator or a hash function has data of its own.
bool ch_has_state(const struct parser *parser, uint64_t first);
