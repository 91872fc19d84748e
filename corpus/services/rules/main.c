#include "rules.h"
#include <pthread.h>

#define RULES 400
#define EVALUATORS 2

struct frame {
	size_t depth;
	struct value operands[];
};

static ruleset_t *active_rules;
static _Thread_local struct frame *operand_stack;

static struct value value_parse(uint64_t *seed, const char *text_owner, const char *range_owner)
{
	struct value value = {.kind = truth_random(seed, 3)};
	if (value.kind == VALUE_INTEGER) {
		value.as.integer = truth_random(seed, 1 << 20);
	} else if (value.kind == VALUE_TEXT) {
		value.as.text = truth_strdup("application/json", text_owner);
	} else {
		value.as.range = truth_malloc(sizeof(struct range), "range", range_owner);
		*value.as.range = (struct range){0.25, 99.9};
	}
	return value;
}

static struct rule *rule_parse(uint64_t *seed)
{
	char name[48];
	snprintf(name, sizeof(name), "/tenants/%u/*", truth_random(seed, 1000000));
	struct label *label = truth_malloc(sizeof(*label), "label", "active_rules > label");
	*label = (struct label){5, truth_strdup("managed", "active_rules > caption")};

	struct rule *rule = truth_malloc(sizeof(*rule), "rule", "active_rules > rules");
	rule->name = truth_strdup(name + 1, "active_rules > name");
	rule->condition = expr_parse(seed, 2, "active_rules > condition");
	rule->action = action_parse(seed);
	rule->path = pattern_compile(name);
	rule->threshold =
	    value_parse(seed, "active_rules > threshold.as.text", "active_rules > threshold.as.range");
	rule->label = (struct label *)((char *)label + (truth_random(seed, 2) ? LABEL_PINNED : 0));
	return rule;
}

static void rule_destroy(struct rule *rule)
{
	struct label *label = (void *)((char *)rule->label - ((uintptr_t)rule->label & LABEL_PINNED));
	truth_free(label->caption);
	truth_free(label);
	if (rule->threshold.kind == VALUE_TEXT)
		truth_free(rule->threshold.as.text);
	else if (rule->threshold.kind == VALUE_RANGE)
		truth_free(rule->threshold.as.range);
	pattern_destroy(rule->path);
	rule->action->ops->destroy(rule->action);
	expr_destroy(rule->condition);
	truth_free(rule->name);
	truth_free(rule);
}

static void *evaluator_main(void *unused)
{
	uint64_t seed = 5;
	operand_stack =
	    truth_malloc(sizeof(struct frame) + 60 * sizeof(struct value), "frame", "operand_stack");
	for (operand_stack->depth = 0; operand_stack->depth < 60; operand_stack->depth++)
		operand_stack->operands[operand_stack->depth] = value_parse(
		    &seed, "operand_stack > operands.as.text", "operand_stack > operands.as.range");
	truth_park();
	truth_free(operand_stack);
	return unused;
}

__attribute__((noinline)) static void reload(void)
{
	uint64_t seed = 3;
	for (int i = 0; i < 3 * RULES; i++) {
		struct rule **slot = &active_rules->rules[i < RULES ? i : (int)truth_random(&seed, RULES)];
		if (*slot)
			rule_destroy(*slot);
		*slot = rule_parse(&seed);
		event_record(active_rules, &seed);
		if (i >= 300)
			event_expire(active_rules);
	}
}

int main(void)
{
	active_rules = truth_calloc(1, sizeof(ruleset_t), "ruleset_t", "active_rules");
	active_rules->rules = truth_calloc(RULES, sizeof(void *), "rule *[]", "active_rules > rules");
	active_rules->count = RULES;
	reload();
	pthread_t threads[EVALUATORS];
	for (int i = 0; i < EVALUATORS; i++)
		pthread_create(&threads[i], NULL, evaluator_main, NULL);
	truth_await(EVALUATORS);
	truth_dump();
	for (int i = 0; i < EVALUATORS; i++)
		pthread_join(threads[i], NULL);
	reload();
	return 0;
}
