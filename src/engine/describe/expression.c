// One recursive descent both checks and binds. To check, it runs with no catalog, and every name
// stands for 1. Whatever is linear in the value's words is folded into a single sum.
#include "src/engine/describe/expression.h"

#include "src/engine/describe/memo.h"
#include "src/engine/describe/parser.h"
#include "src/engine/describe/search.h"

enum {
	MOST_TERMS = 400 // in one expression, with those of the definitions that it uses
};

typedef const struct ch_formula *node;

static node parse_level(struct parser *parser, unsigned level);

bool ch_binding_fail(struct ch_binding *binding, const char *format, ...)
{
	if (!binding->problem) {
		struct ch_text text = {0};
		CH_TEXT_ADD_VARARGS(&text, format);
		binding->problem = ch_text_take(&text);
	}
	return false;
}

static node keep(struct parser *parser, struct ch_formula expression)
{
	expression.word = parser->catalog ? parser->catalog->word : 8;
	return ch_arena_copy(parser->arena, &expression, 1, sizeof(expression));
}

static node constant(struct parser *parser, uint64_t value)
{
	return keep(parser, (struct ch_formula){.constant = value});
}

// `left + factor * right`, or NULL if that needs more words than a sum has.
static node add_sums(struct parser *parser, node left, node right, uint64_t factor)
{
	if (left->word_count + right->word_count > CH_LENGTH(left->words))
		return NULL;
	struct ch_formula sum = *left;
	sum.constant += factor * right->constant;
	sum.address_factor += factor * right->address_factor;
	for (unsigned i = 0; i < right->word_count; i++) {
		sum.words[sum.word_count] = right->words[i];
		sum.words[sum.word_count++].factor *= factor;
	}
	return keep(parser, sum);
}

static node combine(struct parser *parser, enum ch_operation operation, node left, node right)
{
	if (ch_expression_is_constant(left) && ch_expression_is_constant(right))
		return constant(parser, ch_operate(operation, left->constant, right->constant));
	node sum = NULL;
	if (left->operation == CH_OP_SUM && right->operation == CH_OP_SUM) {
		if (operation == CH_OP_ADD || operation == CH_OP_SUBTRACT)
			sum = add_sums(parser, left, right, operation == CH_OP_ADD ? 1 : UINT64_MAX);
		else if (operation == CH_OP_MULTIPLY && ch_expression_is_constant(right))
			sum = add_sums(parser, constant(parser, 0), left, right->constant);
	}
	return sum ? sum
	           : keep(parser,
	                  (struct ch_formula){.operation = operation, .left = left, .right = right});
}

static node load_at(struct parser *parser, node address, unsigned size)
{
	struct ch_formula load = {.operation = CH_OP_LOAD,
	                          .left = address,
	                          .member.bit_size = 8 * size,
	                          .process = parser->catalog->process};
	return ch_expression_is_constant(address)
	           ? constant(parser, ch_evaluate(&load, (struct ch_view){0}))
	           : keep(parser, load);
}

static node address_inside(struct parser *parser, uint64_t offset)
{
	return keep(parser, (struct ch_formula){.constant = offset, .address_factor = 1});
}

static node load_inside(struct parser *parser, uint64_t offset, unsigned size)
{
	if (parser->binding->is_in_part)
		return load_at(parser, address_inside(parser, offset), size);
	if (size == parser->catalog->word)
		return keep(parser, (struct ch_formula){.word_count = 1, .words = {{offset, 1}}});
	return keep(parser, (struct ch_formula){.operation = CH_OP_MEMBER,
	                                        .member = {.offset = offset, .bit_size = 8 * size}});
}

static bool is_inside(const struct parser *parser, uint64_t offset, uint64_t size)
{
	return offset <= parser->binding->size && size <= parser->binding->size - offset;
}

static node parse_member(struct parser *parser, bool wants_address)
{
	CH_AUTO_FREE char *path = read_name(parser, ".|");
	struct ch_binding *binding = parser->binding;
	if (!parser->catalog || has_failed(parser))
		return constant(parser, 1);
	struct ch_member member;
	uint64_t value;
	if (!wants_address && binding->type && !ch_member_find(binding->type, path, &member) &&
	    ch_enumerator_find(binding->type, path, &value))
		return constant(parser, value);
	if (!find_member(parser, binding->type, path, &member))
		return constant(parser, 1);
	if (binding->mentioned)
		ch_ranges_add(binding->mentioned, member.offset, member.offset + member.type->size);
	if (wants_address)
		return address_inside(parser, member.offset);
	// A struct or an array stands for its first word.
	unsigned word = parser->catalog->word;
	bool is_scalar = !ch_type_is_record(member.type) && member.type->kind != CH_TYPE_ARRAY;
	if (is_scalar && member.type->size && (member.type->size != word || member.bit_size) &&
	    ch_member_fits(&member, binding->size))
		return keep(parser,
		            (struct ch_formula){.operation = binding->is_in_part ? CH_OP_DISTANT_MEMBER
		                                                                 : CH_OP_MEMBER,
		                                .member = member,
		                                .process = parser->catalog->process});
	if (!is_inside(parser, member.offset, word))
		ch_binding_fail(binding, "`%s` is no number or pointer", path);
	return load_inside(parser, member.offset, word);
}

static node parse_load(struct parser *parser)
{
	node address = parse_level(parser, 0), width = NULL;
	if (accept(parser, ","))
		width = parse_level(parser, 0);
	if (!parser->catalog)
		return address;
	uint64_t size = width ? width->constant : parser->catalog->word;
	if ((width && !ch_expression_is_constant(width)) || size - 1 >= 8) {
		ch_binding_fail(parser->binding, "load() reads from 1 to 8 bytes");
		return address;
	}
	if (address->operation == CH_OP_SUM && !address->word_count && address->address_factor == 1 &&
	    is_inside(parser, address->constant, size))
		return load_inside(parser, address->constant, size);
	return load_at(parser, address, size);
}

static node parse_spells(struct parser *parser)
{
	node address = parse_level(parser, 0);
	expect(parser, ",");
	CH_AUTO_FREE char *text = read_name(parser, ".-");
	return keep(parser,
	            (struct ch_formula){.operation = CH_OP_SPELLS,
	                                .left = address,
	                                .member.name = ch_arena_strdup(parser->arena, text),
	                                .symbols = parser->catalog ? parser->catalog->symbols : NULL});
}

// In the condition, `$this` is the variable that is being tried.
static node parse_find(struct parser *parser)
{
	const char *start = parser->at;
	CH_AUTO_FREE char *modules = ch_strndup(start, strcspn(start, ",)"));
	parser->at += strlen(modules);
	expect(parser, ",");
	struct ch_binding *outer = parser->binding;
	struct ch_binding variable = {.catalog = outer->catalog, .problem = outer->problem};
	variable.size = parser->catalog ? parser->catalog->word : 0;
	parser->binding = &variable;
	node condition = parse_level(parser, 0);
	parser->binding = outer;
	outer->problem = variable.problem;
	if (!parser->catalog || has_failed(parser))
		return constant(parser, 1);
	return constant(parser, ch_search_variables(parser->catalog, modules, condition,
	                                            ch_hash_bytes(start, parser->at - start)));
}

static node parse_call(struct parser *parser, const char *function)
{
	if (strcmp(function, "find") == 0)
		return parse_find(parser);
	if (strcmp(function, "spells") == 0)
		return parse_spells(parser);
	if (strcmp(function, "load") == 0)
		return parse_load(parser);
	if (strcmp(function, "static") == 0) {
		node address = parse_level(parser, 0);
		return keep(parser, (struct ch_formula){
		                        .operation = CH_OP_IS_STATIC,
		                        .left = address,
		                        .process = parser->catalog ? parser->catalog->process : NULL});
	}
	if (ch_patterns_match("sizeof alignof offsetof complete trivial scalar pointer signed matches",
	                      function))
		return constant(parser, ch_ask_of_type(parser, function));
	if (ch_patterns_match("named module", function))
		return constant(parser, ch_ask_of_patterns(parser, function));
	if (strcmp(function, "has") == 0) {
		CH_AUTO_FREE char *path = read_name(parser, ".|");
		const struct ch_type *type = parser->binding->type;
		struct ch_member member;
		return constant(parser, type && ch_member_find(type, path, &member));
	}
	if (strcmp(function, "stateful") == 0)
		return constant(parser, ch_has_state(parser, parse_level(parser, 0)->constant));
	if (!ch_patterns_match("max min align", function)) {
		ch_binding_fail(parser->binding, "there is no function `%.40s`", function);
		return constant(parser, 1);
	}
	node left = parse_level(parser, 0);
	expect(parser, ",");
	enum ch_operation operation = *function == 'a'     ? CH_OP_ALIGN
	                              : function[1] == 'a' ? CH_OP_MAX
	                                                   : CH_OP_MIN;
	return combine(parser, operation, left, parse_level(parser, 0));
}

static node parse_variable(struct parser *parser)
{
	CH_AUTO_FREE char *name = read_name(parser, "-");
	if (!parser->catalog || has_failed(parser))
		return constant(parser, 1);
	if (strcmp(name, "this") == 0)
		return keep(parser, (struct ch_formula){.address_factor = 1});
	if (strcmp(name, "word") == 0)
		return constant(parser, parser->catalog->word);
	if (strcmp(name, "size") == 0)
		return constant(parser, parser->binding->element_size);
	if (strcmp(name, "align") == 0)
		return constant(parser, parser->binding->element_alignment);
	static const char *const of_parts[] = {
	    [CH_PART_BLOCK] = "block", [CH_PART_INDEX] = "index", [CH_PART_GIVEN] = "given"};
	for (size_t i = 0; parser->binding->is_in_part && i < CH_LENGTH(of_parts); i++) {
		if (strcmp(name, of_parts[i]) == 0)
			return keep(parser, (struct ch_formula){.word_count = 1, .words = {{8 * i, 1}}});
	}
	const char *definition = ch_catalog_lookup(parser->catalog, CH_SECTION_DEFINE, name);
	if (!definition) {
		ch_binding_fail(parser->binding, "`$%s` is not defined", name);
		return constant(parser, 1);
	}
	const char *resume = parser->at;
	parser->at = definition;
	node value = parse_level(parser, 0);
	parser->at = resume;
	return value;
}

static node parse_term(struct parser *parser)
{
	if (++parser->terms > MOST_TERMS)
		ch_binding_fail(parser->binding, "the expression is too long, or is defined by itself");
	if (has_failed(parser))
		return constant(parser, 1);
	if (accept(parser, "!"))
		return combine(parser, CH_OP_EQUAL, parse_term(parser), constant(parser, 0));
	if (accept(parser, "~"))
		return combine(parser, CH_OP_SUBTRACT, constant(parser, UINT64_MAX), parse_term(parser));
	if (accept(parser, "-"))
		return combine(parser, CH_OP_SUBTRACT, constant(parser, 0), parse_term(parser));
	if (accept(parser, "&"))
		return parse_member(parser, true);
	if (accept(parser, "$"))
		return parse_variable(parser);
	if (isdigit((unsigned char)*parser->at)) {
		char *end;
		uint64_t value = strtoull(parser->at, &end, 0);
		parser->at = end;
		return constant(parser, value);
	}
	size_t length = 0;
	while (is_name_byte(parser->at[length]))
		length++;
	if (parser->at[length] != '(')
		return parse_member(parser, false);
	CH_AUTO_FREE char *function = ch_strndup(parser->at, length);
	parser->at += length + 1;
	node value = length ? parse_call(parser, function) : parse_level(parser, 0);
	expect(parser, ")");
	return value;
}

static const struct {
	const char *token;
	unsigned level;
	enum ch_operation operation;
} operators[] = {
    {"||", 0, CH_OP_OR},          {"&&", 1, CH_OP_AND},      {"<<", 6, CH_OP_SHIFT_LEFT},
    {">>", 6, CH_OP_SHIFT_RIGHT}, {"==", 2, CH_OP_EQUAL},    {"!=", 2, CH_OP_UNEQUAL},
    {"<=", 2, CH_OP_AT_MOST},     {">=", 2, CH_OP_AT_LEAST}, {"<", 2, CH_OP_LESS},
    {">", 2, CH_OP_GREATER},      {"|", 3, CH_OP_ANY_BITS},  {"^", 4, CH_OP_OTHER_BITS},
    {"&", 5, CH_OP_BITS},         {"+", 7, CH_OP_ADD},       {"-", 7, CH_OP_SUBTRACT},
    {"*", 8, CH_OP_MULTIPLY},     {"/", 8, CH_OP_DIVIDE},    {"%", 8, CH_OP_REMAINDER},
};

// One that is never taken is only checked, so it may name members of another version of the type.
static node parse_branch(struct parser *parser, bool may_be_taken)
{
	struct ch_type_catalog *catalog = parser->catalog;
	parser->catalog = may_be_taken ? catalog : NULL;
	node value = parse_level(parser, 0);
	parser->catalog = catalog;
	return value;
}

static node parse_choice(struct parser *parser, node condition)
{
	bool is_known = ch_expression_is_constant(condition);
	node chosen = parse_branch(parser, !is_known || condition->constant);
	expect(parser, ":");
	node otherwise = parse_branch(parser, !is_known || !condition->constant);
	if (is_known)
		return condition->constant ? chosen : otherwise;
	return keep(parser, (struct ch_formula){.operation = CH_OP_CHOOSE,
	                                        .condition = condition,
	                                        .left = chosen,
	                                        .right = otherwise});
}

// Reads operators that bind at least as tightly as this level.
static node parse_level(struct parser *parser, unsigned level)
{
	node left = parse_term(parser);
	while (!has_failed(parser)) {
		const char *before = parser->at;
		size_t i = 0;
		while (i < CH_LENGTH(operators) && !accept(parser, operators[i].token))
			i++;
		if (i == CH_LENGTH(operators) || operators[i].level < level) {
			parser->at = before;
			break;
		}
		node right = parse_level(parser, operators[i].level + 1);
		left = combine(parser, operators[i].operation, left, right);
	}
	return !level && accept(parser, "?") ? parse_choice(parser, left) : left;
}

static unsigned parse_list(struct parser *parser, unsigned most, node *list)
{
	unsigned count = 0;
	do
		list[count++] = parse_level(parser, 0);
	while (count < most && accept(parser, ","));
	if (*parser->at)
		fail_here(parser, "an operator");
	return has_failed(parser) ? 0 : count;
}

// Turns `(a && b) && c` into `a && (b && c)`, whose first test is reached at once.
static node lean_right(struct parser *parser, node formula)
{
	while (formula->operation == CH_OP_AND && formula->left->operation == CH_OP_AND) {
		struct ch_formula rest = *formula, first = *formula->left;
		rest.left = first.right;
		first.right = lean_right(parser, keep(parser, rest));
		formula = keep(parser, first);
	}
	return formula;
}

unsigned ch_expressions_bind(struct ch_binding *binding, const char *text, unsigned most,
                             const struct ch_formula **list)
{
	struct parser parser = parser_for(binding, text);
	unsigned count = parse_list(&parser, most, list);
	for (unsigned i = 0; i < count; i++)
		list[i] = lean_right(&parser, ch_add_memos(parser.arena, list[i]));
	return count;
}

const struct ch_formula *ch_expression_bind(struct ch_binding *binding, const char *text)
{
	node expression;
	return ch_expressions_bind(binding, text, 1, &expression) ? expression : NULL;
}

bool ch_constant_bind(struct ch_binding *binding, const char *text, uint64_t *value)
{
	node expression = ch_expression_bind(binding, text);
	if (!expression)
		return false;
	*value = expression->constant;
	return ch_expression_is_constant(expression) ||
	       ch_binding_fail(binding, "`%s` must be the same for every value of the type", text);
}

char *ch_expression_check(const char *text, bool may_be_list)
{
	struct ch_binding binding = {0};
	struct ch_arena arena = {0};
	node list[CH_MOST_LINKS];
	parse_list(&(struct parser){&binding, NULL, &arena, text, 0}, may_be_list ? CH_MOST_LINKS : 1,
	           list);
	ch_arena_release(&arena);
	return binding.problem;
}
