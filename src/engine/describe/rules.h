// What descriptions say of single members: that one owns, borrows or holds only bytes, what a
// pointer leads to, and which member of a union is in use.
#pragma once

#include "src/engine/describe/catalog.h"

enum ch_member_rule_kind {
	CH_MEMBER_OWNS,
	CH_MEMBER_BORROWS,
	CH_MEMBER_BYTES,
	CH_MEMBER_POINTER,
	CH_MEMBER_ACTIVE,
	CH_MEMBER_COUNTED,
	CH_MEMBER_CHAIN,
	CH_MEMBER_COMPUTED, // a `pointer` with an `at`, whose name is only a label
};

// Offsets count from the start of the plan that is being compiled.
struct ch_member_rule {
	const struct ch_member_rule *next;
	enum ch_member_rule_kind kind;
	int64_t object; // the described value, which the condition reads
	int64_t offset;
	const char *name; // of the member; NULL for every pointer to `type` in the described value
	const struct ch_type *type;
	bool is_array; // it is given as `T[] *`
	const struct ch_formula *condition;
	const char *label; // that paths give the pointer while this rule holds; or NULL
	// Where computed pointers lie, how many there are and their size. For a chain, `at` is the
	// offset of the link in an element.
	const struct ch_formula *at, *times;
	uint64_t width;
	int8_t count_offset; // from a counted pointer to its count, which has that `width`
};

// Puts the rules of a value at this offset after those of the values around it.
const struct ch_member_rule *ch_rules_add(struct ch_type_catalog *catalog,
                                          const struct ch_member_rule *outer_rules,
                                          const struct ch_type *type, const struct ch_type *outer,
                                          uint64_t offset);
// The same rules, for a plan that starts at this offset.
const struct ch_member_rule *ch_rules_shift(struct ch_type_catalog *catalog,
                                            const struct ch_member_rule *rules, uint64_t offset);

static inline bool ch_rule_names(const struct ch_member_rule *rule, uint64_t offset,
                                 const char *name)
{
	return rule->name && name && rule->offset == (int64_t)offset && strcmp(rule->name, name) == 0;
}
