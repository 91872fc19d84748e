// Threads outline different units at once. That is safe in libdw as long as all units are already
// listed and the walk follows no reference out of its own.
#include "symbols/dwarf/outline.h"

#include "base/parallel.h"
#include "symbols/dwarf/load.h"
#include "symbols/dwarf/reader.h"
#include "symbols/dwarf/split.h"
#include "symbols/dwarf/table_cache.h"
#include "symbols/files/context.h"
#include "symbols/spelling/spelling.h"

#include <sys/mman.h>

enum {
	MAX_DIE_DEPTH = 512
};

void ch_image_release_units(struct ch_image *image)
{
	CH_FOR_EACH (unit, &image->units) {
		if (!(*unit)->has_cached_nodes)
			CH_ARRAY_RELEASE(&(*unit)->nodes);
		CH_ARRAY_RELEASE(&(*unit)->functions);
		CH_ARRAY_RELEASE(&(*unit)->unnamed_classes);
		CH_ARRAY_RELEASE(&(*unit)->lines);
		ch_map_release(&(*unit)->namesakes);
	}
	CH_ARRAY_RELEASE(&image->units);
	CH_FOR_EACH (mapping, &image->cached_tables)
		munmap(mapping->bytes, mapping->size);
	CH_ARRAY_RELEASE(&image->cached_tables);
	CH_FOR_EACH (table, &image->made_tables)
		free(*table);
	CH_ARRAY_RELEASE(&image->made_tables);
}

static bool is_cxx_language(uint64_t language)
{
	// C++17 and C++20 are 0x2a and 0x2b, which dwarf.h does not have yet.
	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
	       language == 0x2a || language == 0x2b;
}

static void add_unit(struct ch_image *image, Dwarf_Die root, Dwarf_Die skeleton, bool is_shared)
{
	struct ch_symbols *symbols = image->symbols;
	struct ch_unit *unit = CH_ARENA_NEW(&symbols->arena, struct ch_unit);
	*unit = (struct ch_unit){
	    .image = image,
	    .root = root,
	    .skeleton = skeleton,
	    .size = ch_die_reader_measure(&root),
	    .is_shared = is_shared,
	    .is_cxx = is_cxx_language(ch_die_number(&root, DW_AT_language, 0)),
	    .is_rust = ch_die_number(&root, DW_AT_language, 0) == DW_LANG_Rust,
	};
	image->has_cxx |= unit->is_cxx;
	CH_PUSH(&image->units, unit);
	ch_map_at(&symbols->units, (uintptr_t)root.cu)->pointer = unit;
}

// No skeleton leads to the type units of a .dwo file.
static void list_split_types(struct ch_image *image, Dwarf *split)
{
	Dwarf_Die root;
	uint8_t type;
	for (Dwarf_CU *cu = NULL; dwarf_get_units(split, cu, &cu, NULL, &type, &root, NULL) == 0;) {
		if (root.addr && (type == DW_UT_type || type == DW_UT_split_type))
			add_unit(image, root, root, true);
	}
}

static void list_units(struct ch_image *image, Dwarf *dwarf)
{
	CH_AUTO_MAP split_files = {0}; // a package serves many skeletons
	Dwarf_Die root;
	uint8_t type;
	for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, &type, &root, NULL) == 0;) {
		if (!root.addr)
			continue;
		Dwarf_Die skeleton = root;
		image->has_skeletons |= type == DW_UT_skeleton;
		bool is_split = type == DW_UT_skeleton && ch_split_resolve(image, &root);
		add_unit(image, root, skeleton,
		         type == DW_UT_type || dwarf_tag(&root) == DW_TAG_partial_unit);
		if (is_split && ch_map_add(&split_files, (uintptr_t)dwarf_cu_getdwarf(root.cu)))
			list_split_types(image, dwarf_cu_getdwarf(root.cu));
	}
}

void ch_image_list_units(struct ch_image *image)
{
	if (image->loaded.units || !ch_image_dwarf(image))
		return;
	image->loaded.units = true;
	list_units(image, image->dwarf);
	if (image->shared_dwarf)
		list_units(image, image->shared_dwarf);
	CH_FOR_EACH (unit, &image->units) {
		if (!dwarf_hasattr(&(*unit)->root, DW_AT_language))
			(*unit)->is_cxx = image->has_cxx;
	}
}

uint32_t ch_stem_hash(const char *name)
{
	return name ? (uint32_t)ch_hash_bytes(name, strchrnul(name, '<') - name) | 1 : 0;
}

// Whether the location can be a fixed address or a thread-local's offset.
static bool has_static_location(struct ch_die_reader *reader)
{
	Dwarf_Attribute location = ch_die_reader_attribute(reader, CH_AT_LOCATION);
	Dwarf_Block block;
	if ((location.form != DW_FORM_exprloc && location.form != DW_FORM_block1) ||
	    dwarf_formblock(&location, &block) != 0 || !block.length)
		return false;
	switch (block.data[0]) {
	case DW_OP_addr:
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
	case DW_OP_const4u:
	case DW_OP_const8u:
	case DW_OP_constx:
	case DW_OP_GNU_const_index:
	case DW_OP_piece:
		return true;
	default:
		return false;
	}
}

// gcc gives a thread-local no location on aarch64. Such a one looks like any other definition that
// has neither a place nor a value, so only the symbol table can tell.
static bool may_be_thread_local(const struct ch_unit *unit, const struct ch_node *node,
                                const struct ch_die_reader *reader)
{
	return (!node->parent || unit->nodes.items[node->parent - 1].tag == DW_TAG_namespace) &&
	       !ch_die_reader_has(reader, CH_AT_LOCATION) &&
	       !ch_die_reader_has(reader, CH_AT_DECLARATION) &&
	       !ch_die_reader_has(reader, CH_AT_CONST_VALUE);
}

// Fills in what the tag calls for. False if the DIE has no place in the outline.
static bool describe(const struct ch_unit *unit, struct ch_die_reader *reader, struct ch_node *node)
{
	if (node->tag == DW_TAG_subprogram) {
		node->is_declaration = ch_die_reader_has(reader, CH_AT_DECLARATION);
		node->has_code = !node->is_declaration && (ch_die_reader_has(reader, CH_AT_LOW_PC) ||
		                                           ch_die_reader_has(reader, CH_AT_RANGES));
		return true;
	}
	if (node->tag == DW_TAG_variable)
		return has_static_location(reader) || may_be_thread_local(unit, node, reader);
	if (node->tag == DW_TAG_namespace) {
		Dwarf_Die die = ch_node_die(unit, node);
		node->is_inline = ch_die_reader_has(reader, CH_AT_EXPORT_SYMBOLS) &&
		                  ch_die_flag(&die, DW_AT_export_symbols);
		return true;
	}
	if (node->tag != DW_TAG_typedef && !ch_tag_is_tagged(node->tag))
		return false;
	const char *name = ch_die_reader_name(reader);
	node->stem = name && *name && *name != '.' ? ch_stem_hash(name) : 0;
	if (node->tag == DW_TAG_typedef)
		return true;
	node->has_simple_name = name && !strchr(name, '<');
	node->is_declaration =
	    ch_die_reader_has(reader, CH_AT_DECLARATION) || ch_die_reader_has(reader, CH_AT_SIGNATURE);
	if (!node->is_declaration)
		node->shape = ch_hash_pair(ch_die_reader_number(reader, CH_AT_BYTE_SIZE),
		                           ch_die_reader_number(reader, CH_AT_DECL_LINE));
	return true;
}

static bool may_hold_nodes(int tag)
{
	return tag != DW_TAG_inlined_subroutine && tag != DW_TAG_enumeration_type &&
	       tag != DW_TAG_call_site && tag != DW_TAG_GNU_call_site && tag != DW_TAG_subroutine_type;
}

// Ends a node, given as 1 + its index. A function that is only declared stays if it holds a node.
static uint32_t close_node(struct ch_unit *unit, uint32_t number, uint32_t end)
{
	struct ch_node *node = &unit->nodes.items[number - 1];
	node->end = end;
	if (node->tag == DW_TAG_subprogram && node->is_declaration && number == unit->nodes.count)
		unit->nodes.count--;
	return node->parent;
}

static void mark_template(struct ch_unit *unit, struct ch_node *node)
{
	node->is_template = ch_tag_is_record(node->tag);
	unit->has_simple_names |= node->is_template && node->has_simple_name;
}

static void find_nodes(struct ch_unit *unit)
{
	bool opened_node[MAX_DIE_DEPTH];
	unsigned depth = 0;
	uint32_t scope = 0;
	CH_AUTO(ch_die_reader) *reader = ch_die_reader_create(&unit->root, unit->size);
	if (!ch_die_reader_next(reader) || !reader->has_children)
		return;
	while (ch_die_reader_next(reader)) {
		struct ch_node node = {.start = reader->start, .parent = scope, .tag = reader->tag};
		if (!node.tag) {
			if (!depth)
				break;
			if (opened_node[--depth])
				scope = close_node(unit, scope, node.start);
			continue;
		}
		if (node.tag == DW_TAG_member && scope) {
			uint32_t *shape = &unit->nodes.items[scope - 1].shape;
			*shape = *shape * 31 + ch_hash_text(ch_die_reader_name(reader));
		}
		if (ch_tag_is_template_parameter(node.tag) && depth && opened_node[depth - 1])
			mark_template(unit, &unit->nodes.items[scope - 1]);
		bool is_node = describe(unit, reader, &node);
		if (is_node) {
			CH_PUSH(&unit->nodes, node);
			scope = unit->nodes.count;
		}
		if (reader->has_children && depth < MAX_DIE_DEPTH && may_hold_nodes(node.tag))
			opened_node[depth++] = is_node;
		else if (reader->has_children && !ch_die_reader_skip_children(reader))
			break;
		else if (is_node)
			scope = close_node(unit, scope, reader->end);
	}
	while (scope)
		scope = close_node(unit, scope, UINT32_MAX);
}

static void outline_task(void *context, size_t index)
{
	struct ch_unit *unit = ((struct ch_unit **)context)[index];
	if (unit->loaded.nodes)
		return;
	unit->loaded.nodes = true;
	find_nodes(unit);
	if (unit->nodes.count) {
		unit->nodes.capacity = unit->nodes.count;
		unit->nodes.items =
		    ch_realloc(unit->nodes.items, unit->nodes.count, sizeof(struct ch_node));
	}
}

static const char *namespace_name(const struct ch_unit *unit, const struct ch_node *node)
{
	if (!node)
		return "";
	Dwarf_Die die = ch_node_die(unit, node);
	return ch_die_name(&die);
}

void ch_unit_outline(struct ch_unit *unit)
{
	if (unit->loaded.namespaces)
		return;
	unit->loaded.namespaces = true;
	outline_task(&unit, 0);
	CH_FOR_EACH (node, &unit->nodes) {
		if (node->is_inline)
			ch_map_add(&unit->image->symbols->inline_namespaces,
			           ch_namespace_key(namespace_name(unit, ch_node_parent(unit, node)),
			                            namespace_name(unit, node)));
	}
}

static void outline_units(struct ch_image *image)
{
	CH_AUTO(ch_cache_entry) *entry = ch_table_entry(image, "outlines");
	if (entry && ch_outlines_find(image, entry))
		return;
	ch_parallel_for(CH_MAX(image->symbols->options.jobs, 1), image->units.count, outline_task,
	                image->units.items);
	if (entry)
		ch_outlines_store(image, entry);
}

void ch_image_outline(struct ch_image *image)
{
	if (image->loaded.outlines)
		return;
	image->loaded.outlines = true;
	ch_image_list_units(image);
	outline_units(image);
	CH_FOR_EACH (unit, &image->units)
		ch_unit_outline(*unit);
}

struct ch_unit *ch_unit_of(struct ch_symbols *symbols, const Dwarf_Die *die)
{
	struct ch_unit *unit = ch_map_get(&symbols->units, (uintptr_t)die->cu).pointer;
	if (unit)
		ch_unit_outline(unit);
	return unit;
}

Dwarf_Die ch_node_die(const struct ch_unit *unit, const struct ch_node *node)
{
	return (Dwarf_Die){.addr = (char *)unit->root.addr + node->start, .cu = unit->root.cu};
}

const struct ch_node *ch_node_parent(const struct ch_unit *unit, const struct ch_node *node)
{
	return node->parent ? &unit->nodes.items[node->parent - 1] : NULL;
}

const struct ch_node *ch_node_around(const struct ch_unit *unit, const Dwarf_Die *die)
{
	uint64_t offset = ch_die_key(die) - ch_die_key(&unit->root);
	size_t low = 0, high = unit->nodes.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (unit->nodes.items[middle].start <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	const struct ch_node *node = low ? &unit->nodes.items[low - 1] : NULL;
	while (node && node->end <= offset)
		node = ch_node_parent(unit, node);
	return node;
}

bool ch_die_scope(struct ch_symbols *symbols, Dwarf_Die *die, Dwarf_Die *ret)
{
	Dwarf_Die origin = ch_die_origin(die);
	const struct ch_unit *unit = ch_unit_of(symbols, &origin);
	const struct ch_node *node = unit ? ch_node_around(unit, &origin) : NULL;
	if (node && ch_node_die(unit, node).addr == origin.addr)
		node = ch_node_parent(unit, node);
	if (!node)
		return false;
	*ret = ch_node_die(unit, node);
	ch_die_follow_signature(ret);
	return true;
}
