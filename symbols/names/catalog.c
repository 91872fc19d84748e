// Spelling every type of a large program would take longer than all else. So types are filed by
// stem ("vector"), which costs one hash, and a stem's types are spelled when one is first sought.
#include "symbols/names/catalog.h"

#include "symbols/files/context.h"
#include "symbols/names/template_names.h"
#include "symbols/spelling/std_names.h"

void ch_node_list_add(struct ch_map *lists, uint64_t key, struct ch_unit *unit,
                      const struct ch_node *node)
{
	union ch_value *head = ch_map_at(lists, key);
	struct ch_node_list *item = CH_ARENA_NEW(&unit->image->symbols->arena, struct ch_node_list);
	*item = (struct ch_node_list){.unit = unit, .node = node, .next = head->pointer};
	head->pointer = item;
}

static bool may_be_private(const char *name)
{
	if (strchr(name, '?'))
		return true;
	return strchr(name, '(') &&
	       (strstr(name, "lambda") || strstr(name, "(anonymous") || strstr(name, ")::"));
}

uint64_t ch_node_likeness(const struct ch_unit *unit, const struct ch_node *node)
{
	struct ch_symbols *symbols = unit->image->symbols;
	Dwarf_Die self = ch_node_die(unit, node), target;
	uint64_t hash = ch_hash_pair(node->shape, node->tag);
	if (node->tag == DW_TAG_typedef && ch_die_core_type(&self, true, &target))
		hash = ch_hash_pair(ch_hash_text(ch_die_full_name(symbols, &target)), ch_die_line(&target));
	if (dwarf_hasattr(&self, DW_AT_specification)) // its scope is elsewhere
		return ch_die_key(&self);
	for (const struct ch_node *scope = node; scope; scope = ch_node_parent(unit, scope)) {
		Dwarf_Die die = ch_node_die(unit, scope);
		const char *name = ch_die_full_name(symbols, &die);
		if (!name && scope == node)
			continue;
		if (!name || scope->tag == DW_TAG_subprogram || may_be_private(name))
			return ch_die_key(&self);
		hash = ch_hash_pair(hash, ch_hash_text(name));
	}
	return hash;
}

// Lists are built backwards, so that they end up in the order of the file.
static void file_by_stem(struct ch_image *image)
{
	image->loaded.catalog = true;
	ch_image_outline(image);
	for (size_t i = image->units.count; i-- > 0;) {
		struct ch_unit *unit = image->units.items[i];
		for (size_t j = unit->nodes.count; j-- > 0;) {
			const struct ch_node *node = &unit->nodes.items[j];
			if (node->stem)
				ch_node_list_add(&image->by_stem, node->stem, unit, node);
		}
	}
}

static void spell_stem(struct ch_image *image, const char *stem)
{
	struct ch_symbols *symbols = image->symbols;
	struct ch_node_list *list = ch_map_get(&image->by_stem, ch_stem_hash(stem)).pointer;
	if (!list || !list->unit)
		return;
	// A head without a unit marks the stem as done.
	ch_map_at(&image->by_stem, ch_stem_hash(stem))->pointer =
	    CH_ARENA_NEW(&symbols->arena, struct ch_node_list);
	CH_AUTO_MAP seen = {0};
	for (; list; list = list->next) {
		Dwarf_Die die = ch_node_die(list->unit, list->node);
		if (dwarf_hasattr(&die, DW_AT_signature) ||
		    !ch_map_add(&seen, ch_node_likeness(list->unit, list->node)))
			continue;
		uint64_t key = ch_hash_text(ch_die_spelling(symbols, &die)->name);
		union ch_value *head = ch_map_at(&image->by_name, key);
		struct ch_entry *entry = CH_ARENA_NEW(&symbols->arena, struct ch_entry);
		*entry = (struct ch_entry){die, list->node->is_declaration, head->pointer, 0};
		head->pointer = entry;
	}
}

struct ch_entry *ch_catalog_find(struct ch_image *image, const struct ch_spelling *name)
{
	if (!image->loaded.catalog)
		file_by_stem(image);
	const char *colon = strrchr(name->bare, ':'), *stem = colon ? colon + 1 : name->bare;
	spell_stem(image, stem);
	if (ch_std_owns(name->bare)) { // "std::string" and "std::wstring" are basic_string
		CH_AUTO_FREE char *template = ch_format("std::basic_%s", stem + (*stem == 'w'));
		if (ch_std_char_alias(template))
			spell_stem(image, template + strlen("std::"));
	}
	return ch_map_get(&image->by_name, ch_hash_text(name->name)).pointer;
}
