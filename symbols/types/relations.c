// What refers to a struct: its typedefs, and the structs that embed it. Each has an index by the
// stem of the struct's name, which yields candidates; only those are made into types and checked.
#include "symbols/dwarf/name_index.h"
#include "symbols/dwarf/node_table.h"
#include "symbols/names/catalog.h"
#include "symbols/spelling/rust_paths.h"
#include "symbols/spelling/std_names.h"
#include "symbols/types/type_table.h"

// A key that no struct is filed under.
#define ARRAY_ENDED UINT64_MAX

static uint64_t filing_key(Dwarf_Die *record)
{
	const char *name = ch_die_name(record);
	return name ? ch_stem_hash(name) : ch_key_pair(1, ch_die_number(record, DW_AT_byte_size, 0));
}

static bool is_in_standard_library(const struct ch_unit *unit, const struct ch_node *node)
{
	while (node->parent)
		node = ch_node_parent(unit, node);
	Dwarf_Die die = ch_node_die(unit, node);
	const char *name = node->tag == DW_TAG_namespace ? ch_die_name(&die) : NULL;
	if (name && unit->is_rust)
		return ch_rust_is_standard(ch_slice_of(name));
	return name && (strcmp(name, "std") == 0 || strcmp(name, "__gnu_cxx") == 0);
}

// The first copy of each node that is outside the standard library and is wanted.
static ch_node_ids first_copies(struct ch_image *image,
                                bool (*is_wanted)(const struct ch_unit *unit,
                                                  const struct ch_node *node))
{
	ch_node_ids ids = {0};
	CH_AUTO_MAP seen = {0};
	for (uint32_t i = 0; i < image->units.count; i++) {
		const struct ch_unit *unit = image->units.items[i];
		uint32_t library_end = 0;
		CH_FOR_EACH (node, &unit->nodes) {
			if (!node->parent && is_in_standard_library(unit, node))
				library_end = node->end;
			if (node->start >= library_end && is_wanted(unit, node) &&
			    ch_map_add(&seen, ch_node_likeness(unit, node)))
				CH_PUSH(&ids, (struct ch_node_id){i, node - unit->nodes.items});
		}
	}
	return ids;
}

static void file_each(struct ch_image *image, struct ch_node_table table,
                      void (*file)(struct ch_unit *unit, const struct ch_node *node))
{
	for (size_t i = 0; i < table.count; i++)
		file(image->units.items[table.items[i].unit], ch_node_by_id(image, table.items[i]));
}

// Whether the module has a say about the type.
static bool defines(struct ch_image *image, struct ch_type_record *record)
{
	struct ch_symbols *symbols = record->symbols;
	const struct ch_unit *home = ch_unit_of(symbols, &record->die);
	if (home && home->image == image)
		return true;
	const struct ch_spelling *name = ch_die_spelling(symbols, &record->die);
	// A unit of C++ may embed a class, and leave it to the unit with its constructor to define it.
	if (name->is_private || (ch_name_index_lacks(image, name->bare) &&
	                         (!record->type.is_cxx || ch_name_index_lacks_cxx(image))))
		return false;
	for (struct ch_entry *entry = ch_catalog_find(image, name); entry; entry = entry->next) {
		if (ch_type_from_die(symbols, &entry->die) == &record->type)
			return true;
	}
	return false;
}

static bool is_free_typedef(const struct ch_unit *unit, const struct ch_node *node)
{
	const struct ch_node *parent = ch_node_parent(unit, node);
	return node->tag == DW_TAG_typedef && node->stem &&
	       (!parent || parent->tag == DW_TAG_namespace);
}

static ch_node_ids list_typedefs(struct ch_image *image)
{
	return first_copies(image, is_free_typedef);
}

static void file_alias(struct ch_unit *unit, const struct ch_node *node)
{
	Dwarf_Die die = ch_node_die(unit, node), target;
	if (ch_die_plain_type(&die, &target) && ch_tag_is_record(dwarf_tag(&target)))
		ch_node_list_add(&unit->image->aliases, filing_key(&target), unit, node);
}

static void find_alias(struct ch_image *image, struct ch_type_record *record)
{
	if (!image->loaded.aliases) {
		image->loaded.aliases = true;
		file_each(image, ch_node_table_load(image, "typedefs", list_typedefs), file_alias);
	}
	const struct ch_node_list *item =
	    ch_map_get(&image->aliases, filing_key(&record->die)).constant;
	for (; item; item = item->next) {
		Dwarf_Die die = ch_node_die(item->unit, item->node);
		const char *name = ch_die_spelling(record->symbols, &die)->name;
		if (!strchr(name, '<') && (!record->alias || strcmp(name, record->alias) < 0) &&
		    ch_type_from_die(record->symbols, &die) == &record->type)
			record->alias = name;
	}
}

const char *ch_type_alias(const struct ch_type *type)
{
	struct ch_type_record *record = ch_type_record(type);
	if (record->loaded.alias || (type->kind != CH_TYPE_STRUCT && type->kind != CH_TYPE_UNION))
		return record->alias;
	ch_will_change_shared();
	record->loaded.alias = true;
	struct ch_image *image;
	for (size_t rank = 0; (image = ch_image_nth(record->symbols, rank)); rank++) {
		if (defines(image, record))
			find_alias(image, record);
	}
	return record->alias;
}

static bool is_struct_definition(const struct ch_unit *unit, const struct ch_node *node)
{
	(void)unit;
	return ch_tag_is_record(node->tag) && node->tag != DW_TAG_union_type && !node->is_declaration;
}

static ch_node_ids list_structs(struct ch_image *image)
{
	return first_copies(image, is_struct_definition);
}

// Finding the copies of a struct costs more than filing it, and is done once for both indexes.
static void index_structs(struct ch_image *image,
                          void (*file)(struct ch_unit *unit, const struct ch_node *node))
{
	if (!image->loaded.structs) {
		image->loaded.structs = true;
		image->structs = ch_node_table_load(image, "structs", list_structs);
	}
	file_each(image, image->structs, file);
}

static void file_embedder(struct ch_unit *unit, const struct ch_node *node)
{
	Dwarf_Die die = ch_node_die(unit, node), inner, declared;
	// In Rust a struct does not stand for another that starts with it, and has no flexible array.
	if (unit->is_rust)
		return;
	bool ends_with_array = false;
	// A struct may have hundreds of members under one key, and is searched once for each entry.
	CH_AUTO_MAP keys = {0};
	CH_EACH_CHILD (child, &die) {
		if (!ch_die_is_field(&child) || !ch_die_core_type(&child, false, &inner))
			continue;
		if (ch_tag_is_record(dwarf_tag(&inner)) && ch_map_add(&keys, filing_key(&inner)))
			ch_node_list_add(&unit->image->embedders, filing_key(&inner), unit, node);
		ends_with_array = dwarf_tag(&inner) == DW_TAG_base_type &&
		                  ch_die_plain_type(&child, &declared) &&
		                  dwarf_tag(&declared) == DW_TAG_array_type;
	}
	if (ends_with_array)
		ch_node_list_add(&unit->image->embedders, ARRAY_ENDED, unit, node);
}

static bool embeds(Dwarf_Die *outer, struct ch_type_record *record)
{
	CH_EACH_CHILD (child, outer) {
		Dwarf_Die inner;
		if (ch_die_is_field(&child) && ch_die_core_type(&child, false, &inner) &&
		    filing_key(&inner) == filing_key(&record->die) &&
		    ch_type_from_die(record->symbols, &inner) == &record->type)
			return true;
	}
	return false;
}

typedef CH_ARRAY(const struct ch_type *) type_list;

static const struct ch_node_list *filed_embedders(struct ch_image *image, uint64_t key)
{
	if (!image->loaded.embedders) {
		image->loaded.embedders = true;
		index_structs(image, file_embedder);
	}
	return ch_map_get(&image->embedders, key).constant;
}

static void find_embedders(struct ch_image *image, struct ch_type_record *record,
                           struct ch_map *seen, type_list *found)
{
	const struct ch_node_list *item = filed_embedders(image, filing_key(&record->die));
	for (; item; item = item->next) {
		Dwarf_Die die = ch_node_die(item->unit, item->node);
		if (!embeds(&die, record))
			continue;
		const struct ch_type *outer = ch_type_from_die(record->symbols, &die);
		if (!ch_std_owns(outer->bare_name) && ch_map_add(seen, outer->id))
			CH_PUSH(found, outer);
	}
}

static int compare_names(const void *left, const void *right)
{
	const struct ch_type *const *a = left, *const *b = right;
	int order = strcmp(ch_type_name(*a), ch_type_name(*b));
	return order ? order : CH_COMPARE((*a)->size, (*b)->size);
}

struct ch_types ch_type_embedders(const struct ch_type *type)
{
	struct ch_type_record *record = ch_type_record(type);
	if (record->loaded.embedders || !ch_type_has_body(type))
		return record->embedders;
	ch_will_change_shared();
	record->loaded.embedders = true;
	type_list found = {0};
	CH_AUTO_MAP seen = {0};
	struct ch_image *image;
	for (size_t rank = 0; (image = ch_image_nth(record->symbols, rank)); rank++) {
		if (defines(image, record))
			find_embedders(image, record, &seen, &found);
	}
	CH_SORT(&found, compare_names);
	record->embedders = (struct ch_types){
	    ch_arena_copy(&record->symbols->arena, found.items, found.count, sizeof(*found.items)),
	    found.count,
	};
	CH_ARRAY_RELEASE(&found);
	return record->embedders;
}

struct ch_types ch_symbols_array_ended_types(struct ch_symbols *symbols)
{
	struct ch_image *image = ch_image_nth(symbols, 0);
	type_list found = {0};
	CH_AUTO_MAP seen = {0};
	for (const struct ch_node_list *item = image ? filed_embedders(image, ARRAY_ENDED) : NULL; item;
	     item = item->next) {
		Dwarf_Die die = ch_node_die(item->unit, item->node);
		const struct ch_type *type = ch_type_from_die(symbols, &die);
		if (ch_map_add(&seen, type->id))
			CH_PUSH(&found, type);
	}
	return (struct ch_types){found.items, found.count};
}

static void file_by_size(struct ch_unit *unit, const struct ch_node *node)
{
	Dwarf_Die die = ch_node_die(unit, node);
	ch_node_list_add(&unit->image->by_size, ch_die_number(&die, DW_AT_byte_size, 0), unit, node);
}

// False once there are too many.
static bool add_structs_of_size(struct ch_image *image, uint64_t size, size_t most,
                                struct ch_map *seen, type_list *found)
{
	if (!image->loaded.sizes) {
		image->loaded.sizes = true;
		index_structs(image, file_by_size);
	}
	const struct ch_node_list *item = ch_map_get(&image->by_size, size).constant;
	for (; item && found->count <= most; item = item->next) {
		Dwarf_Die die = ch_node_die(item->unit, item->node);
		const struct ch_type *type = ch_type_from_die(image->symbols, &die);
		if (type->size == size && *type->bare_name && !type->is_variant &&
		    ch_map_add(seen, type->id))
			CH_PUSH(found, type);
	}
	return found->count <= most;
}

struct ch_types ch_symbols_structs_of_size(struct ch_symbols *symbols, uint64_t least,
                                           uint64_t greatest, size_t most)
{
	type_list found = {0};
	CH_AUTO_MAP seen = {0};
	bool has_room = true;
	CH_FOR_EACH (module, &symbols->process->modules) {
		if (module != symbols->process->executable &&
		    ch_symbols_status(symbols, module) != CH_DEBUG_DWARF)
			continue;
		for (uint64_t size = CH_MAX(least, 1); has_room && size <= greatest; size++)
			has_room = add_structs_of_size(ch_image_of(symbols, module), size, most, &seen, &found);
	}
	return (struct ch_types){found.items, has_room ? found.count : 0};
}
