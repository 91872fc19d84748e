// A type is its name, its privacy and its layout. The layout is shallow: it knows a member's type
// only by the stem of its name, because one unit may define what another only declares. Where C
// gives one tag to several structs, the stem is not enough, and their layouts count too.
#include "symbols/names/identity.h"

#include "symbols/files/context.h"
#include "symbols/names/catalog.h"
#include "symbols/names/template_names.h"

enum {
	MAX_LAYOUT_FIELDS = 1 << 16,
	MAX_LAYOUT_DEPTH = 4,
	MAX_SIBLINGS = 256,
};

void ch_die_template_parameters(Dwarf_Die *die, ch_dies *parameters)
{
	CH_EACH_CHILD (child, die) {
		int tag = dwarf_tag(&child);
		if (tag == DW_TAG_GNU_template_parameter_pack) {
			CH_EACH_CHILD (element, &child)
				CH_PUSH(parameters, element);
		} else if (ch_tag_is_template_parameter(tag)) {
			CH_PUSH(parameters, child);
		}
	}
}

uint64_t ch_die_namespaces(struct ch_symbols *symbols, Dwarf_Die *die)
{
	uint64_t hash = 0;
	Dwarf_Die scope = *die;
	for (unsigned i = 0; i < CH_MAX_NESTING && ch_die_scope(symbols, &scope, &scope); i++) {
		if (dwarf_tag(&scope) == DW_TAG_namespace)
			hash = ch_hash_pair(hash, ch_hash_text(ch_die_name(&scope)));
	}
	return hash;
}

// Where the type stands in the source. clang gives no column, so its lambdas on one line are
// counted.
static uint64_t place_of(struct ch_symbols *symbols, Dwarf_Die *die)
{
	uint64_t line = ch_die_line(die), column = ch_die_number(die, DW_AT_decl_column, 0);
	const struct ch_unit *unit = ch_unit_of(symbols, die);
	const struct ch_node *node = unit && !column ? ch_node_around(unit, die) : NULL;
	for (size_t back = 1; node && back <= MAX_SIBLINGS && node - back >= unit->nodes.items;
	     back++) {
		const struct ch_node *other = node - back;
		Dwarf_Die sibling = ch_node_die(unit, other);
		column += other->parent == node->parent && other->tag == node->tag &&
		          other->stem == node->stem && ch_die_line(&sibling) == line;
	}
	return ch_hash_pair(line, column);
}

// A function that other units can have a copy of gives its local types to all of them.
static uint64_t function_privacy(Dwarf_Die *function)
{
	Dwarf_Die origin = ch_die_origin(function);
	const char *name = ch_die_linkage_name(function);
	return name && ch_die_flag(&origin, DW_AT_external) ? ch_hash_text(name) : ch_die_key(&origin);
}

static uint64_t scope_privacy(struct ch_symbols *symbols, Dwarf_Die *die)
{
	Dwarf_Die scope;
	bool has_scope = ch_die_scope(symbols, die, &scope);
	if (has_scope && dwarf_tag(&scope) == DW_TAG_subprogram)
		return ch_hash_pair(function_privacy(&scope), place_of(symbols, die));
	if (ch_die_is_lambda(symbols, die))
		return ch_die_key(die);
	return has_scope ? ch_die_privacy(symbols, &scope) : 0;
}

static uint64_t argument_privacy(struct ch_symbols *symbols, Dwarf_Die *die)
{
	const char *name = ch_die_full_name(symbols, die);
	if (!name || !strchr(name, '<'))
		return 0;
	ch_dies parameters = {0};
	ch_die_template_parameters(die, &parameters);
	uint64_t hash = 0;
	CH_FOR_EACH (parameter, &parameters) {
		Dwarf_Die type;
		uint64_t own =
		    ch_die_core_type(parameter, true, &type) ? ch_die_privacy(symbols, &type) : 0;
		if (own)
			hash = ch_hash_pair(hash, own);
	}
	// With parameters left out or unknown, only the name can tell, and it cannot tell which.
	struct ch_slice more;
	if (ch_die_spelling(symbols, die)->is_private &&
	    (!hash || strchr(name, '?') || ch_spelling_argument(name, parameters.count, &more)))
		hash = ch_die_key(die);
	CH_ARRAY_RELEASE(&parameters);
	return hash;
}

static uint64_t find_privacy(struct ch_symbols *symbols, Dwarf_Die *die)
{
	int tag = dwarf_tag(die);
	const struct ch_unit *unit = ch_unit_of(symbols, die);
	if (unit && unit->is_rust)
		return 0;
	if (tag == DW_TAG_namespace && !ch_die_name(die))
		return (uintptr_t)die->cu;
	if (tag != DW_TAG_namespace && tag != DW_TAG_typedef && !ch_tag_is_tagged(tag))
		return 0;
	uint64_t scope = scope_privacy(symbols, die), arguments = argument_privacy(symbols, die);
	return scope || arguments ? ch_hash_pair(scope, arguments) : 0;
}

uint64_t ch_die_privacy(struct ch_symbols *symbols, Dwarf_Die *die)
{
	// Stored with its low bit set, since a map holds no zeros.
	uint64_t stored = ch_map_get(&symbols->privacies, ch_die_key(die)).number;
	if (!stored && ch_symbols_descend(symbols)) {
		ch_map_add(&symbols->privacies, ch_die_key(die));
		stored = find_privacy(symbols, die) | 1;
		ch_map_at(&symbols->privacies, ch_die_key(die))->number = stored;
		ch_symbols_ascend(symbols);
	}
	return stored & ~1ULL;
}

struct layout_walk {
	struct ch_symbols *symbols;
	struct ch_image *c_module; // set when tags may be reused in it
	unsigned fields;
};

static uint64_t layout_of(struct layout_walk *walk, Dwarf_Die *die, unsigned depth);

static bool is_tag_reused(struct layout_walk *walk, Dwarf_Die *die)
{
	uint64_t first = 0;
	struct ch_entry *entry = ch_catalog_find(walk->c_module, ch_die_spelling(walk->symbols, die));
	for (; entry; entry = entry->next) {
		if (entry->is_declaration || !ch_tag_is_record(dwarf_tag(&entry->die)))
			continue;
		if (!entry->layout)
			entry->layout =
			    layout_of(&(struct layout_walk){.symbols = walk->symbols}, &entry->die, 0);
		if (first && entry->layout != first)
			return true;
		first = entry->layout;
	}
	return false;
}

static uint64_t field_type_hash(struct layout_walk *walk, Dwarf_Die *field, unsigned depth)
{
	uint64_t hash = 0;
	Dwarf_Die type = *field;
	int tag = DW_TAG_pointer_type;
	for (unsigned i = 0; ch_tag_is_pointer(tag) || tag == DW_TAG_array_type; i++) {
		if (i == CH_MAX_NESTING || !ch_die_plain_type(&type, &type))
			return hash;
		tag = dwarf_tag(&type);
		hash = hash * 31 + (tag == DW_TAG_class_type ? DW_TAG_structure_type : tag);
	}
	if (tag == DW_TAG_base_type)
		return ch_hash_pair(hash, ch_key_pair(ch_die_number(&type, DW_AT_byte_size, 0),
		                                      ch_die_number(&type, DW_AT_encoding, 0)));
	if (!ch_tag_is_record(tag))
		return hash;
	const char *name = ch_die_name(&type);
	hash = ch_hash_pair(hash, ch_stem_hash(name));
	if (depth < MAX_LAYOUT_DEPTH && !ch_die_flag(&type, DW_AT_declaration) &&
	    (!name || (walk->c_module && is_tag_reused(walk, &type))))
		hash = ch_hash_pair(hash, layout_of(walk, &type, depth + 1));
	return hash;
}

static uint64_t layout_of(struct layout_walk *walk, Dwarf_Die *die, unsigned depth)
{
	uint64_t hash = ch_hash_pair(ch_die_number(die, DW_AT_byte_size, 0), 1);
	CH_EACH_CHILD (child, die) {
		uint64_t bits;
		if (++walk->fields > MAX_LAYOUT_FIELDS)
			break;
		if (dwarf_tag(&child) == DW_TAG_enumerator) {
			hash = ch_hash_pair(hash, ch_hash_text(ch_die_name(&child)));
		} else if (ch_die_is_field(&child) && !ch_die_is_vtable_pointer(&child) &&
		           ch_die_field_offset(&child, &bits)) {
			hash = ch_hash_pair(hash + bits, ch_hash_text(ch_die_name(&child)));
			hash = ch_hash_pair(hash, field_type_hash(walk, &child, depth));
		}
	}
	return hash;
}

uint64_t ch_die_identity(struct ch_symbols *symbols, Dwarf_Die *definition)
{
	const struct ch_unit *unit = ch_unit_of(symbols, definition);
	if (unit && unit->is_rust) {
		// The name as it is shown leaves much out, but the full one is unique within a build,
		// except between two versions of a crate.
		CH_AUTO_TEXT name = {0};
		ch_die_add_qualified(symbols, definition, &name);
		return ch_hash_pair(ch_hash_text(ch_text_string(&name)),
		                    layout_of(&(struct layout_walk){.symbols = symbols}, definition, 0));
	}
	struct layout_walk walk = {symbols, unit && !unit->is_cxx ? unit->image : NULL, 0};
	uint64_t parts[] = {
	    ch_hash_text(ch_die_spelling(symbols, definition)->name),
	    ch_die_namespaces(symbols, definition),
	    ch_die_privacy(symbols, definition),
	    dwarf_tag(definition) == DW_TAG_union_type,
	    layout_of(&walk, definition, 0),
	};
	return ch_hash_bytes(parts, sizeof(parts));
}
