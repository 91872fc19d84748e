#include "src/engine/describe/shape.h"

#include "src/engine/describe/parts.h"
#include "src/engine/describe/shape_keys.h"
#include "src/engine/describe/targets.h"

#include <stddef.h>

static const struct {
	const char *key;
	const char *storage, *index;
} shapes[] = {
    [CH_SHAPE_BUFFER] = {"buffer", "buffer", NULL},
    [CH_SHAPE_NODES] = {"nodes", "node", "buckets"},
    [CH_SHAPE_SEGMENTS] = {"segments", "buffer", "map"},
    [CH_SHAPE_VALUE] = {"value", NULL, NULL},
    [CH_SHAPE_POLYMORPHIC] = {"polymorphic", NULL, NULL},
    [CH_SHAPE_ERASED] = {"erased", NULL, NULL},
    [CH_SHAPE_PARTS] = {"parts", NULL, NULL},
    [CH_SHAPE_TARGET] = {"target", NULL, NULL},
    [CH_SHAPE_POOL] = {"pool", "pool", NULL},
};

#define FIELD(key, member)                                                                         \
	{                                                                                              \
		key, offsetof(struct ch_container, member)                                                 \
	}

static const struct field {
	const char *key;
	size_t offset;
} expressions[] = {FIELD("length", length),   FIELD("capacity", capacity),
                   FIELD("end", end),         FIELD("limit", limit),
                   FIELD("first", first),     FIELD("header", header),
                   FIELD("control", control), FIELD("stop", stop),
                   FIELD("buckets", buckets), FIELD("count", count),
                   FIELD("map", map),         FIELD("argument", argument),
                   FIELD("manager", manager), FIELD("free", free_list)},
  constants[] = {FIELD("at", at),
                 FIELD("hook", hook),
                 FIELD("slack", slack),
                 FIELD("mask", mask),
                 FIELD("full", full),
                 FIELD("room", room),
                 FIELD("per-segment", per_segment),
                 FIELD("pooled", is_pooled),
                 FIELD("owning", is_owning)};

static const struct ch_type_facts *element_facts(struct ch_binding *binding, const char *text,
                                                 const struct ch_type **type,
                                                 struct ch_container *layout)
{
	*type = ch_type_expression_bind(binding, text);
	const struct ch_type_facts *facts = *type ? ch_catalog_facts(binding->catalog, *type) : NULL;
	if (facts && facts->size && facts->size <= UINT32_MAX)
		return facts;
	layout->undefined_element = *type ? ch_type_name(*type) : "its elements";
	ch_binding_fail(binding, "the debug information does not define %s", layout->undefined_element);
	return NULL;
}

static bool bind_element(struct ch_binding *binding, const struct ch_section *section,
                         struct ch_container *layout)
{
	struct ch_element *element = &layout->element;
	const struct ch_setting *text = ch_setting_of(section, "text");
	const struct ch_setting *of = ch_setting_of(section, "of");
	const struct ch_setting *key = ch_setting_of(section, "key");
	element->is_text = text;
	text = text ? text : ch_setting_of(section, "untyped");
	if (text && layout->shape == CH_SHAPE_BUFFER) {
		if (!ch_constant_bind(binding, text->value, &element->size))
			return false;
		binding->element_size = binding->element_alignment = element->size;
		return element->size - 1 < UINT16_MAX ||
		       ch_binding_fail(binding, "`%s` is no size", text->key);
	}
	element->is_text = false;
	if (!of)
		return true;
	const struct ch_type_facts *value = element_facts(binding, of->value, &element->value, layout);
	// A value in place can still be scanned as words.
	if (!value && layout->shape == CH_SHAPE_VALUE && (element->value || *of->value == '$')) {
		free(CH_MOVE(binding->problem));
		element->value = NULL;
		return true;
	}
	if (!value)
		return false;
	binding->element_alignment = value->alignment;
	if (key) {
		const struct ch_type_facts *facts =
		    element_facts(binding, key->value, &element->key, layout);
		if (!facts)
			return false;
		element->value_offset = ch_align_up(facts->size, value->alignment);
		binding->element_alignment = CH_MAX(facts->alignment, value->alignment);
	}
	element->size = ch_align_up(element->value_offset + value->size, binding->element_alignment);
	binding->element_size = element->size;
	return true;
}

static void bind_fields(struct ch_binding *binding, const struct ch_section *section,
                        struct ch_container *layout)
{
	for (size_t i = 0; i < CH_LENGTH(expressions); i++) {
		const struct ch_setting *setting = ch_setting_of(section, expressions[i].key);
		if (setting)
			*(const struct ch_formula **)((char *)layout + expressions[i].offset) =
			    ch_expression_bind(binding, setting->value);
	}
	for (size_t i = 0; i < CH_LENGTH(constants); i++) {
		const struct ch_setting *setting = ch_setting_of(section, constants[i].key);
		if (setting)
			ch_constant_bind(binding, setting->value,
			                 (uint64_t *)((char *)layout + constants[i].offset));
	}
	const struct ch_setting *holds = ch_setting_of(section, "holds");
	if (holds && strcmp(holds->value, "alone") != 0)
		layout->holding = strcmp(holds->value, "shared") == 0 ? CH_HOLDS_SHARED : CH_HOLDS_BORROWED;
	const struct ch_setting *label = ch_setting_of(section, "label");
	if (label)
		layout->label =
		    ch_arena_copy(&binding->catalog->arena,
		                  &(struct ch_member){.name = label->value, .type = binding->type}, 1,
		                  sizeof(*layout->label));
	const struct ch_setting *object = ch_setting_of(section, "object");
	if (object && (!ch_member_find(binding->type, object->value, &layout->object) ||
	               layout->object.type->kind != CH_TYPE_POINTER ||
	               layout->object.type->size != binding->catalog->word))
		ch_binding_fail(binding, "there is no pointer `%s`", object->value);
}

// The links count from the start of the node, and must lie before the end of its element.
static void bind_links(struct ch_binding *binding, const struct ch_section *section,
                       struct ch_container *layout)
{
	const struct ch_formula *links[CH_MOST_LINKS];
	layout->link_count =
	    ch_expressions_bind(binding, ch_setting_of(section, "links")->value, CH_MOST_LINKS, links);
	if (layout->at > UINT32_MAX)
		ch_binding_fail(binding, "`at` is no offset");
	for (unsigned i = 0; i < layout->link_count; i++) {
		layout->links[i] = links[i]->constant;
		if (!ch_expression_is_constant(links[i]) || layout->links[i] > UINT32_MAX ||
		    layout->links[i] + binding->catalog->word > layout->at + layout->element.size)
			ch_binding_fail(binding, "a link is no offset within the node");
	}
}

static void name_storage(struct ch_type_catalog *catalog, const struct ch_type *type,
                         struct ch_container *layout)
{
	const char *storage = shapes[layout->shape].storage, *index = shapes[layout->shape].index;
	if (layout->shape == CH_SHAPE_NODES && !layout->at && !layout->element.key)
		layout->storage_name = ch_catalog_name(catalog, layout->element.value);
	else if (storage)
		layout->storage_name = ch_catalog_part_name(catalog, type, storage);
	if (index)
		layout->index_name = ch_catalog_part_name(catalog, type, index);
}

static void bind_shape(struct ch_binding *binding, const struct ch_section *section,
                       const struct ch_setting *head, struct ch_container *layout)
{
	if (!bind_element(binding, section, layout))
		return;
	// A pool's members are followed as if it had no description.
	if (layout->shape == CH_SHAPE_POOL)
		binding->mentioned = NULL;
	if (layout->shape == CH_SHAPE_PARTS)
		ch_parts_bind(binding, head->value, layout);
	else if (layout->shape == CH_SHAPE_TARGET)
		ch_target_bind(binding, head->value, layout);
	else
		layout->address_count =
		    ch_expressions_bind(binding, head->value, CH_MOST_LINKS, layout->addresses);
	layout->mask = UINT8_MAX;
	bind_fields(binding, section, layout);
	// A pointer that is only tested still holds what it points to.
	binding->mentioned = NULL;
	const struct ch_setting *valid = ch_setting_of(section, "valid");
	layout->valid = valid ? ch_expression_bind(binding, valid->value) : NULL;
	layout->condition = head->condition ? ch_expression_bind(binding, head->condition) : NULL;
	if (binding->problem)
		return;
	if (layout->slack > UINT32_MAX)
		ch_binding_fail(binding, "`slack` is no size");
	if (layout->valid && ch_expression_is_constant(layout->valid) && !layout->valid->constant)
		ch_binding_fail(binding, "`valid` is never true");
	if (layout->shape == CH_SHAPE_NODES)
		bind_links(binding, section, layout);
	if (layout->shape == CH_SHAPE_SEGMENTS &&
	    (layout->per_segment - 1 >= UINT32_MAX / layout->element.size))
		ch_binding_fail(binding, "`per-segment` is no count");
	if (!binding->problem)
		name_storage(binding->catalog, binding->type, layout);
}

static void bind_others(struct ch_binding *binding, const struct ch_setting *others,
                        struct ch_container *layout)
{
	static const char *const choices[] = {[CH_OTHERS_MEMBERS] = "members",
	                                      [CH_OTHERS_NOTHING] = "nothing",
	                                      [CH_OTHERS_WORDS] = "words",
	                                      [CH_OTHERS_SHAPES] = "shapes"};
	while (layout->others < CH_OTHERS_SHAPES && strcmp(choices[layout->others], others->value) != 0)
		layout->others++;
	const struct ch_formula *condition =
	    others->condition ? ch_expression_bind(binding, others->condition) : NULL;
	if (condition && !ch_expression_is_constant(condition))
		layout->others_condition = condition;
	else if (condition && !condition->constant)
		layout->others = CH_OTHERS_NOTHING;
}

// False if the section says nothing of the layout.
static bool bind_section(struct ch_binding *binding, const struct ch_section *section,
                         struct ch_container *layout)
{
	const struct ch_setting *head = NULL, *others = ch_setting_of(section, "others");
	for (size_t shape = CH_SHAPE_BUFFER; !head && shape < CH_LENGTH(shapes); shape++) {
		head = ch_setting_of(section, shapes[shape].key);
		layout->shape = head ? shape : CH_SHAPE_NONE;
	}
	ch_ranges named = {0};
	binding->mentioned = &named;
	if (head)
		bind_shape(binding, section, head, layout);
	binding->mentioned = NULL;
	layout->named_count = named.count;
	layout->named =
	    ch_arena_copy(&binding->catalog->arena, named.items, named.count, sizeof(*named.items));
	CH_ARRAY_RELEASE(&named);
	if (others)
		bind_others(binding, others, layout);
	return head || others;
}

static void note_overridden(struct ch_binding *binding, const struct ch_type_facts *facts,
                            size_t chosen)
{
	const struct ch_section *winner = facts->sections[chosen];
	for (size_t i = chosen + 1; i < facts->section_count; i++) {
		const struct ch_section *section = facts->sections[i];
		if (!ch_catalog_is_users(binding->catalog, section) || !ch_shape_setting(section))
			continue;
		ch_binding_fail(binding, "the section on line %u of %s is used instead", winner->line,
		                ch_base_name(winner->path));
		ch_catalog_note(binding, section);
	}
}

const struct ch_container *ch_container_of(struct ch_type_catalog *catalog,
                                           const struct ch_type *type)
{
	struct ch_type_facts *facts = ch_catalog_facts(catalog, type);
	if (facts->has_bound_layout)
		return facts->layout;
	ch_will_change_shared();
	facts->has_bound_layout = true;
	struct ch_container chosen = {.others = CH_OTHERS_WORDS};
	bool has_any = false;
	for (size_t i = 0; facts->size && i < facts->section_count; i++) {
		struct ch_binding binding = ch_binding_for(catalog, type);
		struct ch_container layout = {0};
		if (!bind_section(&binding, facts->sections[i], &layout))
			continue;
		if (ch_catalog_note(&binding, facts->sections[i])) {
			chosen = layout;
			chosen.section = facts->sections[i];
			if (ch_catalog_is_users(catalog, chosen.section))
				chosen.findings = CH_ARENA_NEW(&catalog->arena, unsigned);
			note_overridden(&binding, facts, i);
			has_any = true;
			break;
		}
		// A user's description that does not fit is not used, and leaves the type as it was.
		if (!ch_catalog_is_users(catalog, facts->sections[i])) {
			chosen.problem = catalog->applications.items[catalog->applications.count - 1].problem;
			chosen.undefined_element =
			    layout.undefined_element ? layout.undefined_element : chosen.undefined_element;
			has_any = true;
		}
	}
	if (has_any)
		facts->layout = ch_arena_copy(&catalog->arena, &chosen, 1, sizeof(chosen));
	else if (type->is_rust)
		facts->layout = ch_lent_target_of(catalog, type);
	return facts->layout;
}

const struct ch_type *ch_stored_type(struct ch_type_catalog *catalog, const struct ch_type *manager,
                                     bool *is_inside)
{
	const struct ch_setting *stores = ch_catalog_setting(catalog, manager, "stores");
	const struct ch_setting *inside = ch_catalog_setting(catalog, manager, "inside");
	struct ch_binding binding = ch_binding_for(catalog, manager);
	const struct ch_type *type = stores ? ch_type_expression_bind(&binding, stores->value) : NULL;
	uint64_t value = 0;
	if (inside)
		ch_constant_bind(&binding, inside->value, &value);
	*is_inside = value;
	free(binding.problem);
	return type;
}
