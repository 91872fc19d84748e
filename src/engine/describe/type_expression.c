// Types in descriptions, such as `$0 *`, and what an expression may ask about them.
#include "src/engine/describe/parser.h"
#include "src/engine/describe/structs.h"

enum {
	MOST_ARGUMENTS_WITH_STATE = 3
};

// The type may be NULL.
static const struct ch_type *parse_argument(struct parser *parser, const struct ch_type *type)
{
	if (!isdigit((unsigned char)*parser->at)) {
		fail_here(parser, "the number of a template argument");
		return NULL;
	}
	char *end;
	unsigned long index = strtoul(parser->at, &end, 10);
	parser->at = end;
	if (type && type->is_rust && type->kind == CH_TYPE_ARRAY && !index)
		return ch_type_target(type);
	return type ? ch_type_argument(type, index) : NULL;
}

static const struct ch_type *parse_plain_type(struct parser *parser)
{
	const struct ch_binding *binding = parser->binding;
	if (accept(parser, "*")) {
		CH_AUTO_FREE char *path = read_name(parser, ".|");
		struct ch_member member;
		if (!parser->catalog || !find_member(parser, binding->type, path, &member))
			return NULL;
		bool has_target =
		    member.type->kind == CH_TYPE_POINTER || member.type->kind == CH_TYPE_ARRAY;
		return has_target ? ch_type_target(member.type) : NULL;
	}
	if (accept(parser, "typeof(")) {
		CH_AUTO_FREE char *path = read_name(parser, ".|");
		struct ch_member member;
		expect(parser, ")");
		return parser->catalog && find_member(parser, binding->type, path, &member) ? member.type
		                                                                            : NULL;
	}
	if (accept(parser, "$this"))
		return binding->type;
	if (accept(parser, "$outer"))
		return binding->outer;
	if (accept(parser, "$"))
		return parse_argument(parser, binding->type);
	const char *start = parser->at;
	for (int depth = 0; *parser->at && (depth > 0 || !strchr(",)", *parser->at)); parser->at++)
		depth += (strchr("<(", *parser->at) != NULL) - (strchr(">)", *parser->at) != NULL);
	if (parser->at == start)
		fail_here(parser, "a type");
	CH_AUTO_FREE char *name = ch_strndup(start, parser->at - start);
	return parser->catalog ? ch_binding_find_type(parser->binding, name) : NULL;
}

// A type that the program does not have is NULL. Only a missing member is a failure.
static const struct ch_type *parse_type(struct parser *parser)
{
	const struct ch_type *type = parse_plain_type(parser);
	while (accept(parser, ".$"))
		type = parse_argument(parser, type);
	if (accept(parser, "*") && type)
		type = ch_type_pointer(type, false);
	return type;
}

// The caller frees them.
static char *read_patterns(struct parser *parser)
{
	char *patterns = ch_strndup(parser->at, strcspn(parser->at, ")"));
	parser->at += strlen(patterns);
	return patterns;
}

uint64_t ch_ask_of_type(struct parser *parser, const char *function)
{
	const struct ch_type *type = parse_type(parser);
	type = parser->catalog ? type : NULL;
	if (strcmp(function, "offsetof") == 0) {
		expect(parser, ",");
		CH_AUTO_FREE char *path = read_name(parser, ".|");
		struct ch_member member;
		return parser->catalog && find_member(parser, type, path, &member) ? member.offset : 0;
	}
	if (strcmp(function, "matches") == 0) {
		expect(parser, ",");
		CH_AUTO_FREE char *patterns = read_patterns(parser);
		return type && ch_patterns_match(patterns, ch_type_name(type));
	}
	if (!type)
		return 0;
	if (strcmp(function, "sizeof") == 0)
		return ch_catalog_facts(parser->catalog, type)->size;
	if (strcmp(function, "alignof") == 0)
		return ch_catalog_facts(parser->catalog, type)->alignment;
	if (strcmp(function, "pointer") == 0)
		return type->kind == CH_TYPE_POINTER;
	if (strcmp(function, "signed") == 0)
		return type->is_signed;
	if (strcmp(function, "complete") == 0)
		return type->complete;
	if (strcmp(function, "trivial") == 0)
		return !ch_type_is_nontrivial(type);
	return !ch_type_is_record(type) && type->kind != CH_TYPE_ARRAY;
}

bool ch_ask_of_patterns(struct parser *parser, const char *function)
{
	CH_AUTO_FREE char *patterns = read_patterns(parser);
	if (!parser->catalog)
		return false;
	if (strcmp(function, "module") == 0)
		return ch_catalog_has_module(parser->catalog, patterns);
	const struct ch_binding *binding = parser->binding;
	const char *name = binding->type ? ch_type_name(binding->type) : binding->class_name;
	return name && ch_patterns_match(patterns, name);
}

bool ch_has_state(const struct parser *parser, uint64_t first)
{
	for (unsigned i = 0; parser->binding->type && i < MOST_ARGUMENTS_WITH_STATE; i++) {
		const struct ch_type *policy = ch_type_argument(parser->binding->type, first + i);
		if (policy && policy->size > 1)
			return true;
	}
	return false;
}

const struct ch_type *ch_type_expression_bind(struct ch_binding *binding, const char *text)
{
	struct parser parser = parser_for(binding, text);
	const struct ch_type *type = parse_type(&parser);
	if (!type)
		ch_binding_fail(binding, "the debug information does not say which type `%s` is", text);
	return type;
}

char *ch_type_expression_check(const char *text)
{
	struct ch_binding binding = {0};
	struct parser parser = {.binding = &binding, .at = text};
	parse_type(&parser);
	if (*parser.at)
		fail_here(&parser, "the end of the type");
	return binding.problem;
}
