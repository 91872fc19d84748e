#include "symbols/types/lookup.h"

#include "symbols/dwarf/name_index.h"
#include "symbols/names/catalog.h"
#include "symbols/names/identity.h"

struct query {
	struct ch_symbols *symbols;
	struct ch_image *home; // may be NULL
	const struct ch_spelling *name;
	enum {
		DEFINITIONS,
		TYPEDEFS,
		DECLARATIONS
	} sort;
	bool wants_private; // in place of the types that their name identifies
	bool home_only;
	bool is_probe;              // see ch_symbols_probe_type
	const struct ch_unit *unit; // if set, only what lies in it
	Dwarf_Die *declaration;     // if set, only what can complete it
};

static int kind_of(Dwarf_Die *die)
{
	int tag = dwarf_tag(die);
	return tag == DW_TAG_class_type ? DW_TAG_structure_type : tag;
}

static bool matches(const struct query *query, struct ch_entry *entry)
{
	struct ch_symbols *symbols = query->symbols;
	bool is_typedef = dwarf_tag(&entry->die) == DW_TAG_typedef;
	if (query->sort != (is_typedef ? TYPEDEFS : entry->is_declaration ? DECLARATIONS : DEFINITIONS))
		return false;
	if (query->unit && entry->die.cu != query->unit->root.cu)
		return false;
	if (query->declaration &&
	    (kind_of(query->declaration) != kind_of(&entry->die) ||
	     ch_die_namespaces(symbols, query->declaration) != ch_die_namespaces(symbols, &entry->die)))
		return false;
	return (ch_die_privacy(symbols, &entry->die) != 0) == query->wants_private;
}

static void search_module(const struct query *query, struct ch_image *image,
                          struct ch_choice *choice)
{
	for (struct ch_entry *entry = ch_catalog_find(image, query->name); entry; entry = entry->next) {
		if (matches(query, entry))
			ch_choice_offer(choice, ch_type_from_die(query->symbols, &entry->die));
	}
}

static struct ch_choice search(const struct query *query)
{
	struct ch_choice choice = {0};
	if (query->home)
		search_module(query, query->home, &choice);
	if (choice.type || query->home_only)
		return choice;
	const bool goes_by_indexes =
	    query->is_probe || (query->sort != DECLARATIONS && !query->wants_private);
	struct ch_image *image;
	for (size_t rank = 0; (image = ch_image_nth(query->symbols, rank)); rank++) {
		if (image != query->home &&
		    !(goes_by_indexes && ch_name_index_lacks(image, query->name->bare)))
			search_module(query, image, &choice);
	}
	return choice;
}

const struct ch_type *ch_lookup_definition(struct ch_symbols *symbols, Dwarf_Die *declaration)
{
	// A unit that defined a private type would have referred to the definition itself.
	const struct ch_unit *unit = ch_unit_of(symbols, declaration);
	if (!unit || !ch_die_name(declaration) || ch_die_privacy(symbols, declaration))
		return NULL;
	struct query query = {
	    .symbols = symbols,
	    .home = unit->image,
	    .name = ch_die_spelling(symbols, declaration),
	    .declaration = declaration,
	};
	uint64_t parts[] = {ch_hash_text(query.name->name), ch_die_namespaces(symbols, declaration),
	                    kind_of(declaration), (uintptr_t)unit->image};
	uint64_t key = ch_hash_bytes(parts, sizeof(parts));
	struct ch_choice *choice = ch_map_get(&symbols->declarations, key).pointer;
	if (!choice) {
		choice = CH_ARENA_NEW(&symbols->arena, struct ch_choice);
		*choice = search(&query);
		ch_map_at(&symbols->declarations, key)->pointer = choice;
	}
	return ch_choice_result(*choice);
}

const struct ch_type *ch_lookup_class(struct ch_image *home, const struct ch_spelling *name,
                                      bool may_be_private)
{
	if (name->is_private && !may_be_private)
		return NULL;
	struct query query = {
	    .symbols = home->symbols,
	    .home = home,
	    .name = name,
	    .wants_private = name->is_private,
	    .home_only = name->is_private,
	};
	const struct ch_type *type = ch_choice_result(search(&query));
	return type && type->kind == CH_TYPE_STRUCT ? type : NULL;
}

static const struct ch_type *find_builtin(struct ch_symbols *symbols, const char *name)
{
	const struct ch_cpu *cpu = symbols->process->cpu;
	bool is_x86 = cpu->elf_machine == EM_X86_64 || cpu->elf_machine == EM_386;
	const struct {
		const char *name;
		enum ch_type_kind kind;
		unsigned size;
		bool is_signed;
	} builtins[] = {
	    {"void", CH_TYPE_VOID, 0, false},
	    {"bool", CH_TYPE_BOOL, 1, false},
	    {"char", CH_TYPE_CHAR, 1, is_x86},
	    {"signed char", CH_TYPE_CHAR, 1, true},
	    {"wchar_t", CH_TYPE_CHAR, 4, is_x86},
	    {"char8_t", CH_TYPE_CHAR, 1, false},
	    {"char16_t", CH_TYPE_CHAR, 2, false},
	    {"char32_t", CH_TYPE_CHAR, 4, false},
	    {"short", CH_TYPE_INTEGER, 2, true},
	    {"int", CH_TYPE_INTEGER, 4, true},
	    {"long", CH_TYPE_INTEGER, cpu->word_size, true},
	    {"long long", CH_TYPE_INTEGER, 8, true},
	    {"__int128", CH_TYPE_INTEGER, 16, true},
	    {"float", CH_TYPE_FLOAT, 4, true},
	    {"double", CH_TYPE_FLOAT, 8, true},
	    {"long double", CH_TYPE_FLOAT, cpu->word_size + 8, true},
	    {"std::nullptr_t", CH_TYPE_OTHER, cpu->word_size, false},
	};
	bool is_unsigned = ch_starts_with(name, "unsigned ");
	for (size_t i = 0; i < CH_LENGTH(builtins); i++) {
		if (strcmp(name + (is_unsigned ? strlen("unsigned ") : 0), builtins[i].name) == 0)
			return ch_type_scalar(symbols, name, builtins[i].kind, builtins[i].size,
			                      builtins[i].is_signed && !is_unsigned);
	}
	return NULL;
}

// Other modules may define a name twice, as libstdc++ does std::string for its two ABIs. The home
// module's declaration lies in the inline namespace of the one that it means.
static const struct ch_type *find_by_declaration(struct query query)
{
	query.sort = DECLARATIONS;
	query.home_only = true;
	const struct ch_type *type = ch_choice_result(search(&query));
	return type && type->complete ? type : NULL;
}

// Who wants a type by its name.
struct asker {
	struct ch_symbols *symbols;
	struct ch_unit *unit; // or NULL
	bool is_probe;
};

static const struct ch_type *find_named(const struct asker *asker, const struct ch_spelling *name)
{
	struct ch_symbols *symbols = asker->symbols;
	struct ch_unit *unit = asker->unit;
	const struct ch_type *builtin = find_builtin(symbols, name->name);
	if (builtin)
		return builtin;
	struct query query = {
	    .symbols = symbols,
	    .home = unit ? unit->image : ch_image_nth(symbols, 0),
	    .name = name,
	    .is_probe = asker->is_probe,
	};
	// All of the home module comes before any other, and a bare declaration last of all.
	static const struct {
		int sort;
		bool wants_private, home_only;
	} passes[] = {
	    {DEFINITIONS, false, true}, {TYPEDEFS, false, true},      {DEFINITIONS, true, true},
	    {TYPEDEFS, true, true},     {DEFINITIONS, false, false},  {TYPEDEFS, false, false},
	    {DEFINITIONS, true, false}, {DECLARATIONS, false, false},
	};
	for (size_t i = 0; i < CH_LENGTH(passes); i++) {
		// A compiler's text says whether it means a private type, which is then the unit's own.
		if (unit && passes[i].wants_private != name->is_private)
			continue;
		query.sort = passes[i].sort;
		query.wants_private = passes[i].wants_private;
		query.unit = query.wants_private ? unit : NULL;
		query.home_only = passes[i].home_only || query.unit;
		struct ch_choice choice = search(&query);
		if (choice.is_ambiguous && !query.home_only)
			return find_by_declaration(query);
		if (choice.type)
			return ch_choice_result(choice);
	}
	return NULL;
}

static bool cut_suffix(char *text, const char *suffix)
{
	if (!ch_ends_with(text, suffix))
		return false;
	text[strlen(text) - strlen(suffix)] = 0;
	return true;
}

// Peels declarators off the end of `text`, which is already spelled.
static const struct ch_type *find_declared(const struct asker *asker, struct ch_spelling name,
                                           char *text, unsigned depth)
{
	if (depth == CH_MAX_NESTING)
		return NULL;
	bool is_pointer = cut_suffix(text, "*const") || cut_suffix(text, "*");
	if (is_pointer || cut_suffix(text, "&&") || cut_suffix(text, "&")) {
		cut_suffix(text, " ");
		const struct ch_type *target = find_declared(asker, name, text, depth + 1);
		return target ? ch_type_pointer(target, !is_pointer) : NULL;
	}
	if (ch_ends_with(text, "]")) {
		// The first of the bounds at the end is the outermost.
		char *bounds = text + strlen(text);
		while (bounds > text && strchr("[]0123456789", bounds[-1]))
			bounds--;
		bounds = strchr(bounds, '[');
		if (!bounds)
			return NULL;
		uint64_t count = strtoull(bounds + 1, NULL, 10);
		const char *rest = strchr(bounds, ']') + 1;
		memmove(bounds, rest, strlen(rest) + 1);
		const struct ch_type *element = find_declared(asker, name, text, depth + 1);
		return element ? ch_type_array(element, count) : NULL;
	}
	name.name = text;
	return find_named(asker, &name);
}

static const struct ch_type *find_text(const struct asker *asker, const char *text)
{
	struct ch_image *home = asker->unit ? asker->unit->image : ch_image_nth(asker->symbols, 0);
	if (home && !asker->unit)
		ch_image_outline(home); // which finds its inline namespaces
	struct ch_spelling name = ch_spell_in(asker->symbols, home, asker->unit, text);
	const char *plain = name.name;
	plain += ch_starts_with(plain, "const ") ? strlen("const ") : 0;
	plain += ch_starts_with(plain, "volatile ") ? strlen("volatile ") : 0;
	CH_AUTO_FREE char *copy = ch_strdup(plain);
	return find_declared(asker, name, copy, 0);
}

const struct ch_type *ch_lookup_text(struct ch_symbols *symbols, struct ch_unit *unit,
                                     const char *text)
{
	return find_text(&(struct asker){symbols, unit, false}, text);
}

const struct ch_type *ch_symbols_find_type(struct ch_symbols *symbols, const char *name)
{
	return find_text(&(struct asker){symbols, NULL, false}, name);
}

const struct ch_type *ch_symbols_probe_type(struct ch_symbols *symbols, const char *name)
{
	return find_text(&(struct asker){symbols, NULL, true}, name);
}
