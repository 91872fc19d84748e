#include "src/engine/describe/rules.h"

enum {
	MOST_RULES = 1024,
	MOST_STEPS = 4096
};

static const char *const rule_keys[] = {
    [CH_MEMBER_OWNS] = "owns",       [CH_MEMBER_BORROWS] = "borrows", [CH_MEMBER_BYTES] = "bytes",
    [CH_MEMBER_POINTER] = "pointer", [CH_MEMBER_ACTIVE] = "active",   [CH_MEMBER_CHAIN] = "chain",
    [CH_MEMBER_COUNTED] = "counted"};

typedef CH_ARRAY(struct ch_member_rule) rule_list;

// The member is one of a union's own, somewhere in the type.
static bool is_alternative(const struct ch_type *type, uint64_t offset, const char *name,
                           unsigned depth, unsigned *steps)
{
	struct ch_members members = ch_type_members(type);
	CH_FOR_EACH_MEMBER (member, members) {
		if (++*steps > MOST_STEPS || depth > CH_MAX_NESTING)
			break;
		if (type->kind == CH_TYPE_UNION && !offset && member->name &&
		    strcmp(member->name, name) == 0)
			return true;
		if (ch_type_is_record(member->type) && offset - member->offset < member->type->size &&
		    is_alternative(member->type, offset - member->offset, name, depth + 1, steps))
			return true;
	}
	return false;
}

// A rule that could have no effect on its member is a mistake, which the user should hear of.
static bool suits(struct ch_binding *binding, enum ch_member_rule_kind kind,
                  const struct ch_member *member)
{
	const struct ch_type *type = member->type;
	bool is_word = (type->kind == CH_TYPE_POINTER || type->kind == CH_TYPE_INTEGER) &&
	               type->size == binding->catalog->word && !member->bit_size;
	bool is_wrapped = ch_catalog_facts(binding->catalog, type)->is_transparent;
	unsigned steps = 0;
	if (kind == CH_MEMBER_ACTIVE &&
	    !is_alternative(binding->type, member->offset, member->name, 0, &steps))
		return ch_binding_fail(binding, "`%s` is not a member of a union", member->name);
	if ((kind == CH_MEMBER_POINTER || kind == CH_MEMBER_OWNS || kind == CH_MEMBER_COUNTED) &&
	    !is_word && !is_wrapped)
		return ch_binding_fail(binding, "`%s` is not a pointer", member->name);
	return true;
}

// The member is given by its path, or as a pointer by what it points to: `$0 *`.
static bool find_subject(struct ch_binding *binding, const char *text, size_t length,
                         struct ch_member_rule *rule)
{
	bool is_by_type = rule->kind < CH_MEMBER_POINTER && length && text[length - 1] == '*';
	length -= is_by_type;
	while (length && text[length - 1] == ' ')
		length--;
	CH_AUTO_FREE char *subject = ch_strndup(text, length);
	if (is_by_type) {
		rule->type = ch_type_expression_bind(binding, subject);
		rule->is_array = rule->type && rule->type->kind == CH_TYPE_ARRAY;
		rule->type = rule->is_array ? ch_type_target(rule->type) : rule->type;
		return rule->type;
	}
	struct ch_member member;
	if (!ch_member_find(binding->type, subject, &member))
		return ch_binding_fail(binding, "there is no member `%s`", subject);
	rule->name = member.name;
	rule->offset += (int64_t)member.offset;
	return suits(binding, rule->kind, &member);
}

static void add_computed(struct ch_binding *binding, const struct ch_setting *setting,
                         struct ch_member_rule rule, rule_list *rules)
{
	rule.kind = CH_MEMBER_COMPUTED;
	rule.name = setting->argument;
	rule.type = ch_type_expression_bind(binding, setting->value);
	rule.times = setting->times ? ch_expression_bind(binding, setting->times) : NULL;
	rule.width = binding->catalog->word;
	if (setting->width && ch_constant_bind(binding, setting->width, &rule.width) &&
	    rule.width - 1 >= binding->catalog->word)
		ch_binding_fail(binding, "`width` is from 1 byte to a word");
	if (rules->count < MOST_RULES)
		CH_PUSH(rules, rule);
}

static bool find_count(struct ch_binding *binding, const char *name, struct ch_member_rule *rule)
{
	struct ch_member count;
	if (!ch_member_find(binding->type, name, &count))
		return ch_binding_fail(binding, "there is no member `%s`", name);
	if (count.type->kind != CH_TYPE_INTEGER || count.bit_size || count.type->size - 1 >= 8)
		return ch_binding_fail(binding, "`%s` is not an integer", name);
	int64_t distance = rule->object + (int64_t)count.offset - rule->offset;
	if (distance < INT8_MIN || distance > INT8_MAX)
		return ch_binding_fail(binding, "`%s` lies too far from the pointer", name);
	rule->count_offset = (int8_t)distance;
	rule->width = count.type->size;
	return true;
}

static void add_setting(struct ch_binding *binding, const struct ch_setting *setting,
                        struct ch_member_rule rule, rule_list *rules)
{
	if (setting->condition)
		rule.condition = ch_expression_bind(binding, setting->condition);
	rule.label = setting->as;
	rule.at = setting->at ? ch_expression_bind(binding, setting->at) : NULL;
	if (rule.kind == CH_MEMBER_POINTER && setting->at) {
		add_computed(binding, setting, rule, rules);
		return;
	}
	const char *at = setting->argument ? setting->argument : setting->value;
	while (*at && rules->count < MOST_RULES) {
		struct ch_member_rule added = rule;
		size_t length = strcspn(at, ",");
		if (!find_subject(binding, at, length, &added))
			return;
		if (rule.kind == CH_MEMBER_COUNTED)
			find_count(binding, setting->value, &added);
		else if (setting->argument)
			added.type = ch_type_expression_bind(binding, setting->value);
		CH_PUSH(rules, added);
		at += length + strspn(at + length, ", ");
	}
}

// A section is used whole or not at all.
static void add_section(struct ch_binding *binding, const struct ch_section *section,
                        uint64_t offset, rule_list *rules)
{
	size_t before = rules->count;
	bool has_rules = false;
	CH_FOR_EACH (setting, &section->settings) {
		for (size_t kind = 0; kind < CH_LENGTH(rule_keys); kind++) {
			if (strcmp(setting->key, rule_keys[kind]) != 0)
				continue;
			struct ch_member_rule rule = {.kind = kind, .object = offset, .offset = offset};
			add_setting(binding, setting, rule, rules);
			has_rules = true;
		}
	}
	if (has_rules && !ch_catalog_note(binding, section))
		rules->count = before;
}

static const struct ch_member_rule *keep(struct ch_type_catalog *catalog, rule_list *rules)
{
	struct ch_member_rule *kept = NULL;
	if (rules->count)
		kept = ch_arena_copy(&catalog->arena, rules->items, rules->count, sizeof(*kept));
	for (size_t i = 0; i < rules->count; i++)
		kept[i].next = i + 1 < rules->count ? &kept[i + 1] : NULL;
	CH_ARRAY_RELEASE(rules);
	return kept;
}

const struct ch_member_rule *ch_rules_add(struct ch_type_catalog *catalog,
                                          const struct ch_member_rule *outer_rules,
                                          const struct ch_type *type, const struct ch_type *outer,
                                          uint64_t offset)
{
	const struct ch_type_facts *facts = ch_catalog_facts(catalog, type);
	if (!facts->section_count)
		return outer_rules;
	rule_list rules = {0};
	// What is computed belongs to the one value that it was described for.
	for (const struct ch_member_rule *rule = outer_rules; rule; rule = rule->next) {
		if (rule->kind < CH_MEMBER_CHAIN)
			CH_PUSH(&rules, *rule);
	}
	for (size_t i = 0; i < facts->section_count; i++) {
		struct ch_binding binding = ch_binding_for(catalog, type);
		binding.outer = outer;
		add_section(&binding, facts->sections[i], offset, &rules);
	}
	return keep(catalog, &rules);
}

const struct ch_member_rule *ch_rules_shift(struct ch_type_catalog *catalog,
                                            const struct ch_member_rule *rules, uint64_t offset)
{
	rule_list shifted = {0};
	for (; rules; rules = rules->next) {
		struct ch_member_rule rule = *rules;
		rule.object -= (int64_t)offset;
		rule.offset -= (int64_t)offset;
		CH_PUSH(&shifted, rule);
	}
	return keep(catalog, &shifted);
}
