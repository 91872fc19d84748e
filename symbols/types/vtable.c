// In the Itanium C++ ABI an object points at the "address point" of a vtable:
//
//   ... virtual base offsets | offset to top | typeinfo | * virtual functions ...
//
// The typeinfo names the class, and is itself an object of one of three known classes, which is
// the proof. With -fno-rtti it is null, and a _ZTV symbol around the address must serve.
//
// A name does not identify a lambda, a local class or a template on one. For those, the DIE of one
// of the virtual functions leads to the class.
#include "symbols/types/vtable.h"

#include "symbols/dwarf/code.h"
#include "symbols/files/symtab.h"
#include "symbols/spelling/demangle.h"
#include "symbols/types/lookup.h"

enum {
	MAX_OBJECT_SIZE = 1 << 30,
	MAX_GROUP_WORDS = 8192,
	MAX_SLOTS = 64,
	MAX_COPIES = 16,
	MAX_ENCODED_NAME = 4096,
};

struct header {
	uint64_t offset, typeinfo;
};

static unsigned word_size(const struct ch_symbols *symbols)
{
	return symbols->process->cpu->word_size;
}

static bool read_header(struct ch_symbols *symbols, uint64_t point, struct header *ret)
{
	unsigned word = word_size(symbols);
	uint64_t top;
	if (!ch_symbols_word(symbols, point - 2 * word, &top) ||
	    !ch_symbols_word(symbols, point - word, &ret->typeinfo))
		return false;
	ret->offset = word == 4 ? (uint32_t)-top : -top;
	return ret->offset < MAX_OBJECT_SIZE && ret->offset % word == 0 && ret->typeinfo % word == 0;
}

// The function in a slot, or 0.
static uint64_t slot_at(struct ch_symbols *symbols, uint64_t point, unsigned index)
{
	uint64_t function;
	return ch_symbols_word(symbols, point + index * word_size(symbols), &function) &&
	               ch_symbols_is_code(symbols, function)
	           ? function
	           : 0;
}

static char *typeinfo_name(struct ch_symbols *symbols, uint64_t typeinfo)
{
	uint64_t address;
	if (!ch_symbols_word(symbols, typeinfo + word_size(symbols), &address))
		return NULL;
	CH_AUTO_TEXT name = {0};
	for (char c; name.length < MAX_ENCODED_NAME && ch_symbols_read(symbols, address++, 1, &c);) {
		if (!c)
			return ch_text_take(&name);
		if (c != '*') // gcc's mark on a name that is local to its unit
			ch_text_add_bytes(&name, &c, 1);
	}
	return NULL;
}

// The encoded name of the class, if RTTI proves a vtable here.
static char *name_from_rtti(struct ch_symbols *symbols, uint64_t point, uint64_t typeinfo)
{
	const struct ch_process *process = symbols->process;
	uint64_t own_point;
	struct header own;
	if (!ch_process_module(process, typeinfo) || !ch_symbols_word(symbols, typeinfo, &own_point) ||
	    !ch_process_module(process, own_point) || !read_header(symbols, own_point, &own) ||
	    own.offset || !ch_process_module(process, own.typeinfo))
		return NULL;
	// The name of the typeinfo's own class is out of reach when the C++ library's file is.
	CH_AUTO_FREE char *kind = typeinfo_name(symbols, own.typeinfo);
	if (kind && !(ch_starts_with(kind, "N10__cxxabiv1") && ch_ends_with(kind, "_class_type_infoE")))
		return NULL;
	// Only a class with virtual bases can have a vtable without a function.
	bool may_be_empty = kind && strstr(kind, "__vmi_");
	return may_be_empty || slot_at(symbols, point, 0) ? typeinfo_name(symbols, typeinfo) : NULL;
}

static bool is_vtable_symbol(const struct ch_symbol *symbol)
{
	return ch_starts_with(symbol->name, "_ZTV");
}

static char *class_of_symbol(const struct ch_symbol *symbol)
{
	const char *encoded = symbol->name + strlen("_ZTV");
	return ch_strndup(encoded, strcspn(encoded, ".@"));
}

// The class as the demangler spells it, or NULL unless this is an address point.
static char *prove(struct ch_image *image, uint64_t point, struct header *header)
{
	struct ch_symbols *symbols = image->symbols;
	if (!read_header(symbols, point, header))
		return NULL;
	CH_AUTO_FREE char *encoded = NULL;
	if (header->typeinfo && !(encoded = name_from_rtti(symbols, point, header->typeinfo)))
		return NULL;
	const struct ch_symbol *symbol = ch_symtab_find(image, point - word_size(symbols));
	if (symbol && !is_vtable_symbol(symbol))
		return NULL;
	if (!encoded && symbol) {
		uint64_t position = point - image->bias - symbol->value;
		if (position >= 2 * word_size(symbols) &&
		    (position == symbol->size || slot_at(symbols, point, 0)))
			encoded = class_of_symbol(symbol);
	}
	return encoded ? ch_demangle_type(encoded) : NULL;
}

// Walks the group of vtables, up or down, to the one for an offset.
static uint64_t find_in_group(struct ch_symbols *symbols, uint64_t from, int direction,
                              uint64_t offset)
{
	struct ch_image *image = ch_image_at(symbols, from - 1);
	struct header start, header;
	if (!image || !read_header(symbols, from, &start))
		return 0;
	const struct ch_symbol *symbol = ch_symtab_find(image, from - 1);
	for (int64_t i = 0; i < MAX_GROUP_WORDS; i++) {
		uint64_t point = from + i * direction * word_size(symbols);
		if (ch_symtab_find(image, point - 1) != symbol)
			break;
		if (!read_header(symbols, point, &header) || header.offset != offset ||
		    header.typeinfo != start.typeinfo)
			continue;
		CH_AUTO_FREE char *name = prove(image, point, &header);
		if (name)
			return point;
	}
	return 0;
}

uint64_t ch_vtable_for_offset(struct ch_symbols *symbols, uint64_t primary, uint64_t offset)
{
	return find_in_group(symbols, primary, 1, offset);
}

// The class by the function's own DIE. Folded code belongs to several classes; some linkers show
// that in the symbol table, and others only in DWARF.
static struct ch_choice class_by_dwarf(struct ch_image *image, uint64_t address)
{
	struct ch_choice choice = {.is_ambiguous = ch_symtab_is_folded(image, address)};
	Dwarf_Die functions[MAX_COPIES], scope;
	size_t count = ch_code_functions_at(image, address, MAX_COPIES, functions);
	for (size_t i = 0; i < count && !choice.is_ambiguous; i++) {
		if (ch_die_scope(image->symbols, &functions[i], &scope) &&
		    ch_tag_is_record(dwarf_tag(&scope)))
			ch_choice_offer(&choice, ch_type_from_die(image->symbols, &scope));
		else
			choice.is_ambiguous = true;
	}
	return choice;
}

// The demangled class of the member function at the address, by its symbol; or NULL.
static char *class_by_symbol(struct ch_image *image, uint64_t address)
{
	const struct ch_symbol *symbol = ch_symtab_find(image, address);
	if (!symbol || symbol->value + image->bias != address || ch_symtab_is_folded(image, address))
		return NULL;
	CH_AUTO_FREE char *name = ch_demangle_symbol(symbol->name);
	const char *colon = strrchr(name, ':');
	return colon && colon > name && !strchr(colon, '>') ? ch_strndup(name, colon - 1 - name) : NULL;
}

const struct ch_type *ch_symbols_function_class(struct ch_symbols *symbols, uint64_t address)
{
	if (!ch_process_module(symbols->process, address))
		return NULL;
	// `symbols` stands for "none".
	const void *known = ch_map_get(&symbols->function_classes, address).constant;
	if (known)
		return known == symbols ? NULL : known;
	ch_will_change_shared();
	struct ch_image *image = ch_image_at(symbols, address);
	struct ch_choice choice = class_by_dwarf(image, address);
	const struct ch_type *type = ch_choice_result(choice);
	CH_AUTO_FREE char *demangled =
	    type || choice.is_ambiguous ? NULL : class_by_symbol(image, address);
	if (demangled) {
		ch_image_outline(image);
		struct ch_spelling name = ch_spell_in(symbols, image, NULL, demangled);
		type = ch_lookup_class(image, &name, false);
	}
	ch_map_at(&symbols->function_classes, address)->constant = type ? (void *)type : symbols;
	return type;
}

// An inherited function leads to a base, so the class must also have the vtable's name: as DWARF
// spells it, or as the function's symbol does.
static struct ch_choice class_by_functions(struct ch_symbols *symbols, uint64_t primary,
                                           const char *demangled, const struct ch_spelling *name,
                                           bool *has_dwarf)
{
	struct ch_choice choice = {0};
	uint64_t function;
	for (unsigned i = 0; i < MAX_SLOTS && (function = slot_at(symbols, primary, i)); i++) {
		struct ch_image *image = ch_image_at(symbols, function);
		if (!image || !ch_code_unit(image, function))
			continue;
		*has_dwarf = true;
		const struct ch_type *type = ch_choice_result(class_by_dwarf(image, function));
		if (!type || !type->complete || strcmp(type->bare_name, name->bare) != 0)
			continue;
		CH_AUTO_FREE char *owner = class_by_symbol(image, function);
		if (strcmp(owner ? owner : ch_type_name(type), owner ? demangled : name->name) == 0)
			ch_choice_offer(&choice, type);
	}
	return choice;
}

static const struct ch_vtable *read_vtable(struct ch_image *image, uint64_t point)
{
	struct ch_symbols *symbols = image->symbols;
	struct header header;
	CH_AUTO_FREE char *demangled = prove(image, point, &header);
	if (!demangled)
		return NULL;
	ch_image_outline(image);
	struct ch_spelling name = ch_spell_in(symbols, image, NULL, demangled);
	uint64_t primary = header.offset ? find_in_group(symbols, point, -1, 0) : point;
	bool has_dwarf = false;
	struct ch_choice choice = {0};
	if (primary)
		choice = class_by_functions(symbols, primary, demangled, &name, &has_dwarf);
	const struct ch_type *type = ch_choice_result(choice);
	if (!type)
		type = ch_lookup_class(image, &name, has_dwarf);
	if (type && (header.offset >= type->size || !ch_type_is_polymorphic(type)))
		type = NULL;
	if (type && !ch_type_record(type)->vtable)
		ch_type_record(type)->vtable = primary;

	struct ch_vtable *vtable = CH_ARENA_NEW(&symbols->arena, struct ch_vtable);
	*vtable = (struct ch_vtable){type ? ch_type_name(type) : name.name, type, header.offset};
	return vtable;
}

const struct ch_vtable *ch_symbols_vtable(struct ch_symbols *symbols, uint64_t value)
{
	if (value & (word_size(symbols) - 1))
		return NULL;
	// `symbols` stands for "none". A vtable without functions may end its module.
	const void *known = ch_map_get(&symbols->vtables, value).constant;
	if (known)
		return known == symbols ? NULL : known;
	if (!ch_process_module(symbols->process, value - 1))
		return NULL;
	ch_will_change_shared();
	const struct ch_vtable *vtable = read_vtable(ch_image_at(symbols, value - 1), value);
	ch_map_at(&symbols->vtables, value)->constant = vtable ? (void *)vtable : symbols;
	return vtable;
}

struct symbol_list {
	const struct ch_symbol *symbol;
	struct symbol_list *next;
};

static void index_vtable_symbols(struct ch_image *image)
{
	image->loaded.vtables = true;
	ch_symtab_load(image);
	CH_FOR_EACH (span, &image->symtab) {
		if (!is_vtable_symbol(span->item))
			continue;
		CH_AUTO_FREE char *encoded = class_of_symbol(span->item);
		CH_AUTO_FREE char *demangled = ch_demangle_type(encoded);
		if (!demangled)
			continue;
		uint64_t key = ch_hash_text(ch_spell_in(image->symbols, NULL, NULL, demangled).bare);
		union ch_value *head = ch_map_at(&image->vtables, key);
		struct symbol_list *item = CH_ARENA_NEW(&image->symbols->arena, struct symbol_list);
		*item = (struct symbol_list){span->item, head->pointer};
		head->pointer = item;
	}
}

// Reading a vtable tells its class where it is.
static void read_vtables_named(struct ch_image *image, const char *bare_name)
{
	if (!image->loaded.vtables)
		index_vtable_symbols(image);
	unsigned word = word_size(image->symbols);
	const struct symbol_list *item = ch_map_get(&image->vtables, ch_hash_text(bare_name)).constant;
	for (; item; item = item->next) {
		uint64_t start = image->bias + item->symbol->value;
		for (uint64_t i = 2; i <= CH_MIN(item->symbol->size / word, MAX_GROUP_WORDS); i++) {
			if (ch_symbols_vtable(image->symbols, start + i * word))
				break;
		}
	}
}

uint64_t ch_vtable_primary(const struct ch_type *type)
{
	struct ch_type_record *record = ch_type_record(type);
	struct ch_image *image;
	for (size_t rank = 0; !record->vtable && (image = ch_image_nth(record->symbols, rank)); rank++)
		read_vtables_named(image, type->bare_name);
	return record->vtable;
}
