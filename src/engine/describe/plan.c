#include "src/engine/describe/planner.h"

enum {
	MOST_PARTS = 1 << 16, // what a type has beyond this many members is scanned as untyped words
	MOST_ALTERNATIVES = 64
};

static void add_part(struct ch_planner *planner, const struct ch_part *part);
static struct ch_planner begin(struct ch_type_catalog *catalog, const struct ch_type *type);
static const struct ch_plan *finish(struct ch_planner *planner);

static const struct ch_type_facts *facts_of(const struct ch_planner *planner,
                                            const struct ch_type *type)
{
	return ch_catalog_facts(planner->catalog, type);
}

static const struct ch_access *keep_access(struct ch_planner *planner, struct ch_access access)
{
	return ch_arena_copy(&planner->catalog->arena, &access, 1, sizeof(access));
}

static void add_slot(struct ch_planner *planner, const struct ch_part *part, enum ch_slot_kind kind)
{
	CH_PUSH(&planner->slots, ch_slot_for(planner, part, kind, CH_RANK_WORD));
}

static void add_array(struct ch_planner *planner, const struct ch_part *part)
{
	struct ch_slot slot = ch_slot_for(planner, part, CH_SLOT_ARRAY, CH_RANK_WORD);
	slot.type = ch_type_target(part->type);
	const struct ch_type_facts *element = facts_of(planner, slot.type);
	if (element->is_bytes || part->holds_bytes) {
		planner->plan->has_bytes |= slot.size >= 8 || part->type->count <= 1;
		// A class template's bytes are often the room for objects of its argument.
		bool is_room = part->outer && part->outer->type->is_cxx &&
		               slot.size >= 3 * planner->catalog->word &&
		               ch_ends_with(ch_type_name(part->outer->type), ">");
		slot.kind = part->holds_bytes        ? CH_SLOT_CHARACTERS
		            : is_room                ? CH_SLOT_UNDESCRIBED
		            : element->is_plain_char ? CH_SLOT_CHARACTERS
		                                     : CH_SLOT_WORDS;
	} else {
		slot.access = keep_access(planner, (struct ch_access){.before = part->access});
	}
	CH_PUSH(&planner->slots, slot);
}

// The member that a list's or a tree's head has for its first element adds nothing to a path:
// one that [chains] lists, or the one member of a head like the kernel's hlist_head and rb_root.
static bool is_chain_head(const struct ch_planner *planner, const struct ch_part *outer,
                          const struct ch_member *member)
{
	if (member->type->kind != CH_TYPE_POINTER || outer->type->is_rust)
		return false;
	return ch_catalog_lookup(planner->catalog, CH_SECTION_CHAINS, member->name) ||
	       (ch_type_members(outer->type).count == 1 &&
	        ch_type_is_link(ch_type_target(member->type)));
}

// `Event.Text` says as much as `Event.Text.0`.
static bool is_only_field(const struct ch_type *type, const struct ch_member *member)
{
	return type->is_variant && strcmp(member->name, "0") == 0 && ch_type_members(type).count == 1;
}

static void apply_rules(struct ch_part *part)
{
	for (const struct ch_member_rule *rule = part->rules; rule; rule = rule->next) {
		if (!ch_rule_names(rule, part->offset, part->name))
			continue;
		part->owns |= rule->kind == CH_MEMBER_OWNS;
		part->borrows |= rule->kind == CH_MEMBER_BORROWS;
		part->holds_bytes |= rule->kind == CH_MEMBER_BYTES;
	}
}

// What such a member has counts as part of the struct around it.
static bool is_hidden_member(const struct ch_planner *planner, const char *name)
{
	return name && ch_patterns_match(planner->catalog->name_lists[CH_NAMES_HIDDEN_MEMBERS], name);
}

static struct ch_part member_part(struct ch_planner *planner, const struct ch_part *outer,
                                  const struct ch_member *member)
{
	// The fields of a variant go by their enum.
	bool has_name = (outer->type->bare_name[0] && !outer->type->is_variant &&
	                 !is_hidden_member(planner, outer->name)) ||
	                outer->type->is_lambda || !outer->holder;
	struct ch_part part = {
	    .type = member->type,
	    .offset = outer->offset + member->offset,
	    .access = outer->access,
	    .name = member->name,
	    .outer = outer,
	    .holder = has_name ? outer->type : outer->holder,
	    .rules = outer->rules,
	    .is_base = member->is_base,
	    .borrows = outer->borrows,
	    .holds_bytes = outer->holds_bytes,
	    .depth = outer->depth + 1,
	};
	apply_rules(&part);
	if (facts_of(planner, outer->type->is_variant ? part.holder : outer->type)->is_transparent) {
		part.name = outer->name;
		part.owns |= outer->owns;
	}
	// A path names the user's member, and not the insides of the library's class that it is.
	const struct ch_type_facts *holder = facts_of(planner, part.holder);
	if (member->name && !is_chain_head(planner, outer, member) &&
	    !is_hidden_member(planner, member->name) && !is_only_field(outer->type, member) &&
	    (!holder->is_hidden || holder->is_shown))
		part.access = keep_access(planner, (struct ch_access){outer->access, member, part.holder});
	return part;
}

static bool is_named_by_shape(const struct ch_planner *planner, const struct ch_part *part)
{
	CH_FOR_EACH (range, &planner->named) {
		if (range->start <= part->offset && part->offset + part->type->size <= range->end)
			return true;
	}
	return false;
}

static void add_list(struct ch_planner *planner, const struct ch_part *outer,
                     struct ch_members members)
{
	CH_FOR_EACH_MEMBER (member, members) {
		if (member->is_vtable_pointer || member->offset > planner->plan->size)
			continue;
		struct ch_part part = member_part(planner, outer, member);
		if (member->bit_size)
			ch_ranges_add(&planner->small, part.offset,
			              part.offset + (member->bit_offset + member->bit_size + 7) / 8);
		else if (!is_named_by_shape(planner, &part))
			add_part(planner, &part);
	}
}

static void add_members(struct ch_planner *planner, const struct ch_part *part)
{
	add_list(planner, part, ch_type_members(part->type));
	if (!part->is_base)
		add_list(planner, part, ch_type_virtual_bases(part->type));
}

const struct ch_member *ch_tag_member(const struct ch_type_catalog *catalog,
                                      const struct ch_type *type)
{
	struct ch_members members = ch_type_members(type);
	CH_FOR_EACH_MEMBER (member, members) {
		enum ch_type_kind kind = member->type->kind;
		if (ch_member_fits(member, type->size) &&
		    (kind == CH_TYPE_ENUM || ((kind == CH_TYPE_INTEGER || kind == CH_TYPE_CHAR) &&
		                              ch_name_says(catalog, member->name, CH_NAMES_TAG))))
			return member;
	}
	return NULL;
}

static void add_union_cases(struct ch_planner *planner, struct ch_slot *slot)
{
	const struct ch_union *choices = slot->choices;
	CH_ARRAY(struct ch_slot_case) cases = {0};
	for (const struct ch_member_rule *rule = choices->rules; rule; rule = rule->next) {
		for (size_t i = 0; i < choices->count; i++) {
			if ((rule->kind == CH_MEMBER_ACTIVE || rule->condition) &&
			    ch_rule_names(rule, 0, choices->alternatives[i].member->name))
				CH_PUSH(&cases, (struct ch_slot_case){rule->condition, rule->object, NULL, i});
		}
	}
	slot->case_count = cases.count;
	slot->cases =
	    ch_arena_copy(&planner->catalog->arena, cases.items, cases.count, sizeof(*cases.items));
	CH_ARRAY_RELEASE(&cases);
}

static void add_union(struct ch_planner *planner, const struct ch_part *part)
{
	struct ch_type_catalog *catalog = planner->catalog;
	struct ch_members members = ch_type_members(part->type);
	const struct ch_variants *variants = ch_type_variants(part->type);
	planner->plan->has_bytes |= !variants;
	if (members.count > MOST_ALTERNATIVES && !variants) {
		add_slot(planner, part, CH_SLOT_WORDS);
		return;
	}
	struct ch_slot slot = ch_slot_for(planner, part, CH_SLOT_UNION, CH_RANK_WORD);
	struct ch_union *choices = slot.choices = ch_arena_alloc(
	    &catalog->arena, 1, sizeof(*choices) + members.count * sizeof(*choices->alternatives));
	choices->holder = part->type->bare_name[0] || !part->holder ? part->type : part->holder;
	choices->rules = ch_rules_shift(catalog, part->rules, part->offset);
	choices->variants = variants;
	if (part->type->is_rust && facts_of(planner, part->type)->is_transparent) {
		choices->name = part->name;
		choices->owns = part->owns;
	}
	if (part->outer) {
		choices->outer = part->outer->type;
		choices->offset = part->offset - part->outer->offset;
		choices->tag = ch_tag_member(catalog, choices->outer);
	}
	CH_FOR_EACH_MEMBER (member, members) {
		if (!variants && (member->offset || member->bit_size ||
		                  facts_of(planner, member->type)->size > slot.size))
			continue;
		choices->alternatives[choices->count++].member = member;
		choices->has_tag_bits |=
		    !choices->tag && slot.size == catalog->word &&
		    ch_name_says(catalog, ch_type_name(member->type), CH_NAMES_ADDRESS);
	}
	add_union_cases(planner, &slot);
	CH_PUSH(&planner->slots, slot);
}

// A union around a hidden member only lets its class choose when to construct it.
static void add_contents(struct ch_planner *planner, const struct ch_part *part)
{
	struct ch_members members = ch_type_members(part->type);
	if (part->type->kind == CH_TYPE_UNION &&
	    !(members.count == 1 && is_hidden_member(planner, members.items[0].name)))
		add_union(planner, part);
	else
		add_members(planner, part);
}

static void add_guarded(struct ch_planner *planner, const struct ch_part *part,
                        const struct ch_container *layout)
{
	struct ch_planner inner = begin(planner->catalog, part->type);
	struct ch_part whole = {.type = part->type, .depth = part->depth};
	whole.rules = ch_rules_shift(planner->catalog, part->rules, part->offset);
	inner.parts = planner->parts;
	if (layout->others == CH_OTHERS_MEMBERS)
		add_contents(&inner, &whole);
	planner->parts = inner.parts;
	struct ch_slot slot = ch_slot_for(planner, part, CH_SLOT_GUARDED, CH_RANK_WORD);
	slot.layout = layout;
	slot.members = finish(&inner);
	CH_PUSH(&planner->slots, slot);
}

static void add_described(struct ch_planner *planner, const struct ch_part *part,
                          const struct ch_container *layout)
{
	if (layout->shape || layout->problem) {
		struct ch_slot slot =
		    ch_slot_for(planner, part, layout->shape ? CH_SLOT_SHAPE : CH_SLOT_UNDECODED,
		                part->borrows                        ? CH_RANK_REFERENCE
		                : layout->holding == CH_HOLDS_ALONE  ? CH_RANK_UNIQUE
		                : layout->holding == CH_HOLDS_SHARED ? CH_RANK_SHARED
		                                                     : CH_RANK_REFERENCE);
		// A container that borrows its elements still has its own storage.
		if (part->borrows && layout->shape != CH_SHAPE_POLYMORPHIC &&
		    layout->shape != CH_SHAPE_TARGET)
			slot.rank = CH_RANK_UNIQUE;
		if (layout->label)
			slot.access =
			    keep_access(planner, (struct ch_access){part->access, layout->label, part->type});
		slot.layout = layout;
		CH_PUSH(&planner->slots, slot);
	}
	if (layout->others_condition && layout->others != CH_OTHERS_NOTHING) {
		add_guarded(planner, part, layout);
	} else if (layout->others == CH_OTHERS_MEMBERS) {
		size_t before = planner->named.count;
		for (size_t i = 0; i < layout->named_count; i++)
			CH_PUSH(&planner->named, (struct ch_range){part->offset + layout->named[i].start,
			                                           part->offset + layout->named[i].end});
		add_members(planner, part);
		planner->named.count = before;
	} else if (layout->others == CH_OTHERS_SHAPES) {
		planner->plan->has_bytes = true;
		add_slot(planner, part, CH_SLOT_UNDESCRIBED);
	} else if (layout->others == CH_OTHERS_WORDS) {
		add_slot(planner, part, CH_SLOT_WORDS);
	} else if (!layout->shape) {
		struct ch_slot slot = ch_slot_for(planner, part, CH_SLOT_SHAPE, CH_RANK_WORD);
		slot.layout = layout;
		CH_PUSH(&planner->slots, slot);
	}
}

// A String is described by the members of the Vec in it, which is then no container of its own.
static bool is_wrapped_by_shape(const struct ch_planner *planner, const struct ch_part *part)
{
	CH_FOR_EACH (range, &planner->named) {
		if (part->type->is_rust && range->start - part->offset < part->type->size)
			return true;
	}
	return false;
}

static void add_record(struct ch_planner *planner, const struct ch_part *declared)
{
	struct ch_part part = *declared;
	part.rules = ch_rules_add(planner->catalog, part.rules, part.type,
	                          part.outer ? part.outer->type : NULL, part.offset);
	if (part.rules != declared->rules)
		ch_plan_add_computed(planner, &part);
	const struct ch_container *layout = ch_container_of(planner->catalog, part.type);
	if (layout && !is_wrapped_by_shape(planner, &part))
		add_described(planner, &part, layout);
	else
		add_contents(planner, &part);
}

static void add_part(struct ch_planner *planner, const struct ch_part *part)
{
	const struct ch_type *type = part->type;
	uint64_t size = facts_of(planner, type)->size, whole = planner->plan->size;
	if (++planner->parts > MOST_PARTS || part->depth > CH_MAX_NESTING || part->offset > whole ||
	    size > whole - part->offset) {
		planner->has_unknown_bytes = true;
		return;
	}
	bool is_word = size == planner->catalog->word;
	if ((type->kind == CH_TYPE_POINTER || type->kind == CH_TYPE_INTEGER) && is_word) {
		ch_plan_add_word(planner, part);
	} else if (type->kind == CH_TYPE_ARRAY) {
		add_array(planner, part);
	} else if (ch_type_is_record(type) && size) {
		add_record(planner, part);
	} else if (ch_type_is_record(type) && !type->complete) {
		// Such as a stream, which the library's own DWARF describes. fill_gaps gives it its size.
		add_slot(planner, part, CH_SLOT_UNDESCRIBED);
		planner->has_unknown_bytes = true;
	} else {
		ch_ranges_add(&planner->small, part->offset, part->offset + size);
	}
}

static int by_offset(const void *left, const void *right)
{
	const struct ch_slot *a = left, *b = right;
	int order = CH_COMPARE(a->offset, b->offset);
	order = order ? order : CH_COMPARE(a->size, b->size);
	return order ? order : CH_COMPARE(b->kind, a->kind);
}

// A word that is partly padding holds no pointer, but often most of a stale one. Anything longer
// than padding may be a member that DWARF did not tell of.
static void fill_gap(struct ch_planner *planner, struct ch_range gap)
{
	// rustc tells of every field. Beside those of a variant lies what another has left behind.
	const struct ch_type *type = planner->plan->type;
	if (type->is_rust && ch_type_is_record(type) && !planner->has_unknown_bytes) {
		planner->plan->has_padding = true;
		return;
	}
	uint64_t word = planner->catalog->word;
	ch_ranges padding = {0};
	for (struct ch_range rest = gap, bare; ch_ranges_next_gap(&planner->small, &rest, &bare);) {
		if (bare.end - bare.start < word)
			CH_PUSH(&padding, bare);
	}
	planner->plan->has_padding |= padding.count > 0;
	for (struct ch_range rest = gap, data; ch_ranges_next_gap(&padding, &rest, &data);) {
		if (data.end - data.start >= word)
			CH_PUSH(&planner->slots, (struct ch_slot){.kind = CH_SLOT_WORDS,
			                                          .offset = data.start,
			                                          .size = data.end - data.start,
			                                          .rank = CH_RANK_WORD});
	}
	CH_ARRAY_RELEASE(&padding);
}

static void fill_gaps(struct ch_planner *planner)
{
	CH_SORT(&planner->slots, by_offset);
	ch_ranges_normalize(&planner->small);
	// A vtable pointer is no reference to the heap, and skipping it leaves most classes no gap.
	bool has_vtable = facts_of(planner, planner->plan->type)->is_polymorphic;
	uint64_t covered = has_vtable ? planner->catalog->word : 0;
	for (size_t i = 0, count = planner->slots.count; i <= count; i++) {
		uint64_t start = i < count ? planner->slots.items[i].offset : planner->plan->size;
		if (start > covered)
			fill_gap(planner, (struct ch_range){covered, start});
		if (i == count)
			break;
		struct ch_slot *slot = &planner->slots.items[i];
		if (slot->kind == CH_SLOT_UNDESCRIBED && !slot->size)
			slot->size = (i + 1 < count ? slot[1].offset : planner->plan->size) - start;
		covered = CH_MAX(covered, start + slot->size);
	}
	CH_SORT(&planner->slots, by_offset);
}

static struct ch_planner begin(struct ch_type_catalog *catalog, const struct ch_type *type)
{
	const struct ch_type_facts *facts = ch_catalog_facts(catalog, type);
	struct ch_plan *plan = CH_ARENA_NEW(&catalog->arena, struct ch_plan);
	*plan = (struct ch_plan){.id = ++catalog->plan_count,
	                         .type = type,
	                         .size = facts->size,
	                         .has_bytes = facts->is_bytes};
	return (struct ch_planner){.catalog = catalog, .plan = plan};
}

static const struct ch_plan *finish(struct ch_planner *planner)
{
	fill_gaps(planner);
	struct ch_plan *plan = planner->plan;
	plan->count = planner->slots.count;
	plan->slots = ch_arena_copy(&planner->catalog->arena, planner->slots.items, plan->count,
	                            sizeof(*plan->slots));
	CH_ARRAY_RELEASE(&planner->slots);
	CH_ARRAY_RELEASE(&planner->small);
	CH_ARRAY_RELEASE(&planner->named);

	struct ch_field tail = ch_last_array(planner->catalog, plan->type);
	plan->only_words = !plan->has_padding;
	for (struct ch_slot *slot = plan->slots; slot < plan->slots + plan->count; slot++) {
		bool is_untyped = ch_slot_is_untyped(slot);
		plan->has_types |= !is_untyped;
		plan->only_words &= is_untyped && !slot->access;
		plan->has_unnamed |= !is_untyped && !slot->access && !slot->link;
		// With several chains, such as a hash chain and an LRU list, none is the owner by right.
		if (slot->rank == CH_RANK_LINK && planner->chains + planner->has_branches > 1)
			slot->rank = CH_RANK_COLLECTION;
		if (tail.type && slot->offset == tail.offset && slot->type == ch_type_target(tail.type))
			plan->tail = slot;
	}
	return plan;
}

const struct ch_plan *ch_plan_compile(struct ch_type_catalog *catalog, const struct ch_type *type)
{
	ch_will_change_shared();
	struct ch_planner planner = begin(catalog, type);
	add_part(&planner, &(struct ch_part){.type = type});
	return finish(&planner);
}

const struct ch_plan *ch_alternative_plan(struct ch_type_catalog *catalog, struct ch_union *choices,
                                          size_t index)
{
	struct ch_alternative *alternative = &choices->alternatives[index];
	if (alternative->plan)
		return alternative->plan;
	ch_will_change_shared();
	const struct ch_member *member = alternative->member;
	struct ch_planner planner = begin(catalog, member->type);
	struct ch_part part = {.type = member->type,
	                       .name = member->name,
	                       .holder = choices->holder,
	                       .rules = choices->rules};
	apply_rules(&part);
	part.name = choices->name ? choices->name : part.name;
	part.owns |= choices->owns;
	if (member->name && !ch_catalog_facts(catalog, choices->holder)->is_hidden)
		part.access = keep_access(&planner, (struct ch_access){NULL, member, choices->holder});
	add_part(&planner, &part);
	return alternative->plan = finish(&planner);
}
