// Spelling every type of a large program would take longer than all else. So types are filed by
// stem ("vector"), which costs one hash, and a stem's types are spelled when one is first sought.
#include "symbols/names/catalog.h"

#include "symbols/dwarf/node_table.h"
#include "symbols/files/context.h"
#include "symbols/names/template_names.h"
#include "symbols/spelling/std_names.h"

enum {
	BUCKET_BITS = 12,
	BUCKETS = 1 << BUCKET_BITS,
};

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

static uint32_t bucket_of(uint32_t stem)
{
	return stem >> (32 - BUCKET_BITS);
}

// The nodes that have a stem, by its bucket, and then in the order of the file.
static ch_node_ids file_by_stem(struct ch_image *image)
{
	size_t places[BUCKETS + 1] = {0};
	CH_FOR_EACH (unit, &image->units) {
		CH_FOR_EACH (node, &(*unit)->nodes)
			places[bucket_of(node->stem) + 1] += node->stem != 0;
	}
	for (size_t i = 0; i < BUCKETS; i++)
		places[i + 1] += places[i];
	size_t count = places[BUCKETS];
	ch_node_ids ids = {ch_alloc(count, sizeof(*ids.items)), count, count};
	for (uint32_t i = 0; i < image->units.count; i++) {
		const struct ch_unit *unit = image->units.items[i];
		for (uint32_t j = 0; j < unit->nodes.count; j++) {
			uint32_t stem = unit->nodes.items[j].stem;
			if (stem)
				ids.items[places[bucket_of(stem)]++] = (struct ch_node_id){i, j};
		}
	}
	return ids;
}

static size_t bucket_start(const struct ch_image *image, uint32_t bucket)
{
	size_t low = 0, high = image->by_stem.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (bucket_of(ch_node_by_id(image, image->by_stem.items[middle])->stem) < bucket)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void spell_stem(struct ch_image *image, const char *text)
{
	struct ch_symbols *symbols = image->symbols;
	uint32_t stem = ch_stem_hash(text);
	if (!image->by_stem.count || !ch_map_add(&image->spelled_stems, stem))
		return;
	CH_AUTO_MAP seen = {0};
	size_t end = bucket_start(image, bucket_of(stem) + 1);
	for (size_t i = bucket_start(image, bucket_of(stem)); i < end; i++) {
		struct ch_node_id id = image->by_stem.items[i];
		const struct ch_unit *unit = image->units.items[id.unit];
		const struct ch_node *node = ch_node_by_id(image, id);
		Dwarf_Die die = ch_node_die(unit, node);
		if (node->stem != stem || dwarf_hasattr(&die, DW_AT_signature) ||
		    !ch_map_add(&seen, ch_node_likeness(unit, node)))
			continue;
		uint64_t key = ch_hash_text(ch_die_spelling(symbols, &die)->name);
		union ch_value *head = ch_map_at(&image->by_name, key);
		struct ch_entry *entry = CH_ARENA_NEW(&symbols->arena, struct ch_entry);
		*entry = (struct ch_entry){die, node->is_declaration, head->pointer, 0};
		head->pointer = entry;
	}
}

struct ch_entry *ch_catalog_find(struct ch_image *image, const struct ch_spelling *name)
{
	if (!image->loaded.catalog) {
		image->loaded.catalog = true;
		image->by_stem = ch_node_table_load(image, "stems", file_by_stem);
	}
	const char *colon = strrchr(name->bare, ':'), *stem = colon ? colon + 1 : name->bare;
	spell_stem(image, stem);
	if (ch_std_owns(name->bare)) { // "std::string" and "std::wstring" are basic_string
		CH_AUTO_FREE char *template = ch_format("std::basic_%s", stem + (*stem == 'w'));
		if (ch_std_char_alias(template))
			spell_stem(image, template + strlen("std::"));
	}
	return ch_map_get(&image->by_name, ch_hash_text(name->name)).pointer;
}
