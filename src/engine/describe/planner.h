// What the files that compile a plan share.
#pragma once

#include "src/engine/describe/plan.h"

struct ch_planner {
	struct ch_type_catalog *catalog;
	struct ch_plan *plan;
	CH_ARRAY(struct ch_slot) slots;
	ch_ranges small; // the members that have no slot, being too small for a pointer or no integer
	ch_ranges named; // the members that a shape accounts for
	unsigned parts, chains, depth;
	bool has_branches;
	bool has_unknown_bytes; // some member was left out, or has no known size
};

// A value inside the type that is being compiled.
struct ch_part {
	const struct ch_type *type;
	uint64_t offset;
	const struct ch_access *access;
	const char *name;             // of the member, or NULL
	const struct ch_part *outer;  // the struct that it is a member of, or NULL
	const struct ch_type *holder; // the innermost type around it that has a name
	const struct ch_member_rule *rules;
	bool is_base;
	bool owns, borrows, holds_bytes;
	unsigned depth;
};

static inline struct ch_slot ch_slot_for(const struct ch_planner *planner,
                                         const struct ch_part *part, enum ch_slot_kind kind,
                                         enum ch_rank rank)
{
	return (struct ch_slot){.kind = kind,
	                        .rank = rank,
	                        .offset = part->offset,
	                        .size = ch_catalog_facts(planner->catalog, part->type)->size,
	                        .access = part->access,
	                        .type = part->type,
	                        .borrows = part->borrows,
	                        .holds_bytes = part->holds_bytes};
}

// For a pointer, or an integer as wide as one.
void ch_plan_add_word(struct ch_planner *planner, const struct ch_part *part);
// For the chains and computed pointers among a struct's own rules.
void ch_plan_add_computed(struct ch_planner *planner, const struct ch_part *part);
