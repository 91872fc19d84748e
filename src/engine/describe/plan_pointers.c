// What a pointer's name, its neighbours and the descriptions say of it.
#include "src/engine/describe/planner.h"

static bool says(const struct ch_planner *planner, const struct ch_part *part,
                 enum ch_name_list list)
{
	return ch_name_says(planner->catalog, part->name, list);
}

// `prev` beside `next`, or `tqe_prev` beside `tqe_next`.
static int8_t find_back_link(const struct ch_planner *planner, const struct ch_part *part)
{
	if (!part->name || !ch_ends_with(part->name, "next"))
		return 0;
	size_t stem = strlen(part->name) - strlen("next");
	int64_t word = planner->catalog->word;
	struct ch_members siblings = ch_type_members(part->outer->type);
	CH_FOR_EACH_MEMBER (sibling, siblings) {
		int64_t distance = part->outer->offset + sibling->offset - part->offset;
		if ((distance == word || distance == -word) && sibling->type->kind == CH_TYPE_POINTER &&
		    sibling->name && strncmp(sibling->name, part->name, stem) == 0 &&
		    (strcmp(sibling->name + stem, "prev") == 0 ||
		     strcmp(sibling->name + stem, "pprev") == 0))
			return distance;
	}
	return 0;
}

// The levels of a skip list's node. Several lead to one node, which would make them seem to borrow.
static bool is_skip_level(const struct ch_planner *planner, const struct ch_part *part,
                          const struct ch_type *target)
{
	if (!says(planner, part, CH_NAMES_CHAIN))
		return false;
	const struct ch_type *levels = ch_last_array(planner->catalog, target).type;
	return levels && part->outer && ch_type_target(levels) == part->outer->type;
}

static void mark_link(struct ch_planner *planner, const struct ch_part *part, struct ch_slot *slot)
{
	const struct ch_part *linked = part->outer;
	while (linked && linked->type != slot->type)
		linked = linked->outer;
	if (!linked) {
		if (is_skip_level(planner, part, slot->type) && slot->rank == CH_RANK_POINTER)
			slot->rank = CH_RANK_COLLECTION;
		return;
	}
	bool is_pure = ch_catalog_facts(planner->catalog, slot->type)->is_link;
	bool is_branch = says(planner, part, CH_NAMES_BRANCH);
	if (!is_pure && !is_branch && !says(planner, part, CH_NAMES_CHAIN) &&
	    !says(planner, part, CH_NAMES_BACK_LINK))
		return;
	slot->link = linked->outer ? CH_LINK_EMBEDDED : CH_LINK_WHOLE;
	slot->link_offset = part->offset - linked->offset;
	if (is_pure || !linked->outer)
		slot->access = linked->access;
	if (slot->rank != CH_RANK_POINTER)
		return;
	slot->rank = CH_RANK_LINK;
	slot->back_offset = find_back_link(planner, part);
	planner->has_branches |= is_branch;
	planner->chains += !is_branch;
	if (!is_pure && part->outer->outer == linked && !part->outer->is_base &&
	    !ch_catalog_facts(planner->catalog, part->outer->type)->is_library) {
		slot->is_entry = true;
		slot->entry_offset = part->outer->offset - linked->offset;
	}
}

static void find_counts(struct ch_planner *planner, const struct ch_part *part,
                        struct ch_slot *slot)
{
	if (!part->outer || !part->name)
		return;
	for (const struct ch_member_rule *rule = part->rules; rule; rule = rule->next) {
		if (rule->kind == CH_MEMBER_COUNTED && ch_rule_names(rule, part->offset, part->name)) {
			slot->counts[0].offset = rule->count_offset;
			slot->counts[0].size = rule->width;
			slot->count_count = 1;
			return;
		}
	}
	const char *how_many = planner->catalog->name_lists[CH_NAMES_COUNT];
	uint64_t own = part->offset - part->outer->offset;
	struct ch_members siblings = ch_type_members(part->outer->type);
	CH_FOR_EACH_MEMBER (sibling, siblings) {
		uint64_t distance = CH_MAX(sibling->offset, own) - CH_MIN(sibling->offset, own);
		if (distance < 4 * planner->catalog->word && slot->count_count < CH_LENGTH(slot->counts) &&
		    sibling->name && sibling->type->kind == CH_TYPE_INTEGER && sibling->type->size <= 8 &&
		    !sibling->bit_size && ch_member_fits(sibling, part->outer->type->size) &&
		    (ch_name_counts(sibling->name, part->name, how_many) ||
		     ch_name_counts(sibling->name, slot->type->bare_name, how_many))) {
			slot->counts[slot->count_count].offset = (int64_t)(sibling->offset - own);
			slot->counts[slot->count_count++].size = sibling->type->size;
		}
	}
}

// Applies the rules that give a pointer by its target, such as that of unique_ptr.
static struct ch_part with_rules_for_target(const struct ch_part *part,
                                            const struct ch_type *target, enum ch_claim *claim)
{
	struct ch_part ruled = *part;
	for (const struct ch_member_rule *rule = part->rules; rule; rule = rule->next) {
		if (rule->name || rule->type != target)
			continue;
		ruled.owns |= rule->kind == CH_MEMBER_OWNS;
		ruled.borrows |= rule->kind == CH_MEMBER_BORROWS;
		ruled.holds_bytes |= rule->kind == CH_MEMBER_BYTES;
		if (rule->kind == CH_MEMBER_OWNS)
			*claim = rule->is_array ? CH_OWNS_MANY : CH_OWNS_ONE;
	}
	return ruled;
}

static struct ch_slot pointer_slot(struct ch_planner *planner, const struct ch_part *declared,
                                   const struct ch_type *target)
{
	enum ch_claim claim = CH_POINTS_TO;
	struct ch_part ruled = with_rules_for_target(declared, target, &claim), *part = &ruled;
	const struct ch_type_facts *facts = ch_catalog_facts(planner->catalog, target);
	if (target->kind == CH_TYPE_VOID || target->kind == CH_TYPE_OTHER)
		return ch_slot_for(planner, part, CH_SLOT_OPAQUE,
		                   declared->owns  ? CH_RANK_UNIQUE
		                   : part->borrows ? CH_RANK_REFERENCE
		                                   : CH_RANK_OPAQUE);
	struct ch_slot slot = ch_slot_for(planner, part, CH_SLOT_POINTER, CH_RANK_POINTER);
	slot.type = target;
	slot.claim = claim;
	if (part->owns) {
		slot.rank = CH_RANK_UNIQUE;
		return slot;
	}
	// `T **pprev` and `T **last` point at a link, which need not be in an array of them.
	bool looks_back = says(planner, part, CH_NAMES_BACK);
	bool is_end = says(planner, part, CH_NAMES_END) && !facts->links_itself &&
	              !says(planner, part, CH_NAMES_NOT_END);
	if (is_end || (looks_back && target->kind == CH_TYPE_POINTER))
		return ch_slot_for(planner, part, CH_SLOT_OPAQUE, CH_RANK_WORD);
	if (part->borrows || facts->is_borrowed || part->type->is_reference ||
	    (ch_type_is_record(target) && looks_back))
		slot.rank = CH_RANK_REFERENCE;
	mark_link(planner, part, &slot);
	if (!slot.link && part->name && slot.rank == CH_RANK_POINTER)
		slot.entry_link = ch_catalog_lookup(planner->catalog, CH_SECTION_CHAINS, part->name);
	if (slot.entry_link)
		slot.rank = CH_RANK_COLLECTION;
	else if (!slot.link && !facts->is_bytes)
		find_counts(planner, part, &slot);
	return slot;
}

static struct ch_slot declared_slot(struct ch_planner *planner, const struct ch_part *part)
{
	if (part->type->kind == CH_TYPE_POINTER)
		return pointer_slot(planner, part, ch_type_target(part->type));
	bool is_address = ch_name_says(planner->catalog, ch_type_name(part->type), CH_NAMES_ADDRESS);
	return ch_slot_for(planner, part, CH_SLOT_OPAQUE, is_address ? CH_RANK_OPAQUE : CH_RANK_WORD);
}

static const struct ch_access *access_named(struct ch_planner *planner, struct ch_access access,
                                            struct ch_member member, const char *name)
{
	struct ch_arena *arena = &planner->catalog->arena;
	member.name = ch_arena_strdup(arena, name);
	access.member = ch_arena_copy(arena, &member, 1, sizeof(member));
	return ch_arena_copy(arena, &access, 1, sizeof(access));
}

static struct ch_slot ruled_slot(struct ch_planner *planner, const struct ch_part *part,
                                 const struct ch_member_rule *rule)
{
	struct ch_slot slot = pointer_slot(planner, part, rule->type);
	if (rule->label && slot.access && slot.access->member) {
		CH_AUTO_FREE char *name = ch_format("%s (%s)", slot.access->member->name, rule->label);
		slot.access = access_named(planner, *slot.access, *slot.access->member, name);
	}
	return slot;
}

void ch_plan_add_computed(struct ch_planner *planner, const struct ch_part *part)
{
	struct ch_arena *arena = &planner->catalog->arena;
	for (const struct ch_member_rule *rule = part->rules; rule; rule = rule->next) {
		if (rule->kind < CH_MEMBER_CHAIN)
			continue;
		struct ch_part pointer = {.type = ch_type_pointer(rule->type, false),
		                          .borrows = part->borrows};
		struct ch_member member = {.type = pointer.type};
		if (rule->kind == CH_MEMBER_CHAIN)
			ch_member_find(part->type, rule->name, &member);
		pointer.access = access_named(planner, (struct ch_access){part->access, NULL, part->type},
		                              member, rule->name);
		for (const struct ch_member_rule *other = part->rules; other; other = other->next) {
			bool is_same = ch_rule_names(other, rule->offset, rule->name);
			pointer.owns |= is_same && other->kind == CH_MEMBER_OWNS;
			pointer.borrows |= is_same && other->kind == CH_MEMBER_BORROWS;
		}
		struct ch_slot each = pointer_slot(planner, &pointer, rule->type);
		struct ch_slot_case only = {.pointer = ch_arena_copy(arena, &each, 1, sizeof(each))};
		CH_PUSH(&planner->slots,
		        (struct ch_slot){.kind = CH_SLOT_COMPUTED,
		                         .offset = part->offset,
		                         .access = pointer.access,
		                         .rule = rule,
		                         .cases = ch_arena_copy(arena, &only, 1, sizeof(only)),
		                         .case_count = 1});
	}
}

void ch_plan_add_word(struct ch_planner *planner, const struct ch_part *part)
{
	if (part->type->kind == CH_TYPE_POINTER && ch_type_target(part->type)->kind == CH_TYPE_FUNCTION)
		return;
	struct ch_arena *arena = &planner->catalog->arena;
	CH_ARRAY(struct ch_slot_case) cases = {0};
	const struct ch_member_rule *always = NULL;
	for (const struct ch_member_rule *rule = part->rules; rule && !always; rule = rule->next) {
		if (rule->kind != CH_MEMBER_POINTER || !ch_rule_names(rule, part->offset, part->name))
			continue;
		if (!rule->condition) {
			always = rule;
			continue;
		}
		struct ch_slot typed = ruled_slot(planner, part, rule);
		CH_PUSH(&cases, (struct ch_slot_case){rule->condition, rule->object - (int64_t)part->offset,
		                                      ch_arena_copy(arena, &typed, 1, sizeof(typed)), 0});
	}
	struct ch_slot slot = always ? ruled_slot(planner, part, always) : declared_slot(planner, part);
	slot.case_count = cases.count;
	slot.cases = ch_arena_copy(arena, cases.items, cases.count, sizeof(*cases.items));
	CH_ARRAY_RELEASE(&cases);
	CH_PUSH(&planner->slots, slot);
}
