#include "src/analysis/containers/decoder.h"

bool ch_find_word(const struct ch_tracer *tracer, const struct ch_slot *slot, const char *path,
                  uint64_t *offset)
{
	struct ch_field field = ch_field_find(slot->type, path);
	*offset = field.offset;
	return field.type && field.offset + tracer->word <= slot->size;
}

static bool has_own_allocator(const struct ch_type *container)
{
	for (size_t i = 1; i < 5; i++) {
		const struct ch_type *argument = ch_type_argument(container, i);
		if (argument && strcmp(argument->bare_name, "std::allocator") == 0)
			return false;
	}
	return strcasestr(ch_type_name(container), "alloc") || strstr(ch_type_name(container), "pmr");
}

bool ch_element_of(struct ch_tracer *tracer, const struct ch_type *container,
                   struct ch_element *element)
{
	bool is_map = ch_ends_with(container->bare_name, "map");
	*element = (struct ch_element){.key = is_map ? ch_type_argument(container, 0) : NULL,
	                               .value = ch_type_argument(container, is_map),
	                               .is_pooled = has_own_allocator(container)};
	if (!element->value || (is_map && !element->key))
		return false;
	const struct ch_type_facts *value = ch_facts(&tracer->typer, element->value);
	element->alignment = value->alignment;
	if (is_map) {
		const struct ch_type_facts *key = ch_facts(&tracer->typer, element->key);
		if (!key->size || key->size > UINT32_MAX)
			return false;
		element->value_offset = ch_align_up(key->size, value->alignment);
		element->alignment = CH_MAX(key->alignment, value->alignment);
	}
	element->size = ch_align_up(element->value_offset + value->size, element->alignment);
	return value->size && value->size <= UINT32_MAX;
}

static struct ch_scope *content_scope(struct ch_tracer *tracer, struct ch_site *site,
                                      const struct ch_type *type, bool is_key)
{
	static const struct ch_access steps[] = {{.elements = "[]"}, {.elements = "[key]"}};
	if (!site->inner[is_key]) {
		struct ch_place held = {site->place.node, false};
		site->inner[is_key] = ch_scope_for(tracer, ch_plan_of(tracer, type),
		                                   ch_owners_walk(&tracer->owners, held, &steps[is_key]));
	}
	return site->inner[is_key];
}

void ch_scan_contents(struct ch_tracer *tracer, struct ch_site *site,
                      const struct ch_element *element, struct ch_view view, uint64_t count)
{
	if (element->key)
		ch_scan(tracer, content_scope(tracer, site, element->key, true), view);
	struct ch_scope *scope = content_scope(tracer, site, element->value, false);
	if (tracer->source.extent.end && scope->plan->has_bytes)
		ch_class_of(tracer, tracer->source.block)->has_bytes = true;
	if (element->key)
		ch_scan(tracer, scope, ch_view_at(view, element->value_offset));
	else
		ch_scan_elements(tracer, scope, view, count, false);
}

void ch_scan_value(struct ch_tracer *tracer, struct ch_site *site, const struct ch_type *type,
                   struct ch_view view, uint64_t room)
{
	uint64_t size = type ? ch_facts(&tracer->typer, type)->size : 0;
	if (size && size <= room)
		ch_scan(tracer, ch_site_inner(tracer, site, type), view);
	else
		ch_scan_words(tracer, site, view, room);
}
