#include "rules.h"

struct number_expr {
	struct expr base;
	double number;
};

struct field_expr {
	struct expr base;
	char *field;
};

struct compare_expr {
	struct expr base;
	struct expr *lhs, *rhs;
	char relation;
};

struct call_expr {
	struct expr base;
	char *function;
	struct expr **operands;
	size_t operand_count;
};

struct pattern {
	char *source;
	size_t state_count;
	short *transitions;
};

static void *expr_create(enum expr_kind kind, size_t size, const char *type, const char *owner)
{
	struct expr *expr = truth_malloc(size, type, owner);
	*expr = (struct expr){kind, 10 + (int)size};
	return expr;
}

struct expr *expr_parse(uint64_t *seed, int depth, const char *owner)
{
	switch (truth_random(seed, depth ? 4 : 2)) {
	case EXPR_NUMBER: {
		struct number_expr *e = expr_create(EXPR_NUMBER, sizeof(*e), "number_expr", owner);
		e->number = truth_random(seed, 1000) / 8.0;
		return &e->base;
	}
	case EXPR_FIELD: {
		struct field_expr *e = expr_create(EXPR_FIELD, sizeof(*e), "field_expr", owner);
		e->field = truth_strdup("http.request.size", "active_rules > field");
		return &e->base;
	}
	case EXPR_COMPARE: {
		struct compare_expr *e = expr_create(EXPR_COMPARE, sizeof(*e), "compare_expr", owner);
		e->lhs = expr_parse(seed, depth - 1, "active_rules > lhs");
		e->rhs = expr_parse(seed, depth - 1, "active_rules > rhs");
		e->relation = '<';
		return &e->base;
	}
	default: {
		struct call_expr *e = expr_create(EXPR_CALL, sizeof(*e), "call_expr", owner);
		e->function = truth_strdup("any_of", "active_rules > function");
		e->operand_count = 2 + truth_random(seed, 3);
		e->operands =
		    truth_malloc(e->operand_count * sizeof(void *), "expr *[]", "active_rules > operands");
		for (size_t i = 0; i < e->operand_count; i++)
			e->operands[i] = expr_parse(seed, depth - 1, "active_rules > operands");
		return &e->base;
	}
	}
}

void expr_destroy(struct expr *expr)
{
	if (expr->kind == EXPR_FIELD) {
		truth_free(((struct field_expr *)expr)->field);
	} else if (expr->kind == EXPR_COMPARE) {
		struct compare_expr *compare = (struct compare_expr *)expr;
		expr_destroy(compare->lhs);
		expr_destroy(compare->rhs);
	} else if (expr->kind == EXPR_CALL) {
		struct call_expr *call = (struct call_expr *)expr;
		for (size_t i = 0; i < call->operand_count; i++)
			expr_destroy(call->operands[i]);
		truth_free(call->operands);
		truth_free(call->function);
	}
	truth_free(expr);
}

pattern_t *pattern_compile(const char *text)
{
	pattern_t *pattern = truth_malloc(sizeof(*pattern), "pattern", "active_rules > path");
	pattern->source = truth_strdup(text, "active_rules > source");
	pattern->state_count = strlen(text);
	pattern->transitions =
	    truth_calloc(pattern->state_count, sizeof(short), "short[]", "active_rules > transitions");
	for (size_t i = 0; i < pattern->state_count; i++)
		pattern->transitions[i] = (short)(i + 1);
	return pattern;
}

void pattern_destroy(pattern_t *pattern)
{
	truth_free(pattern->transitions);
	truth_free(pattern->source);
	truth_free(pattern);
}
