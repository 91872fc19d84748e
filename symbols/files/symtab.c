#include "symbols/files/symtab.h"

#include "base/sort.h"
#include "symbols/files/context.h"
#include "symbols/files/mini_debug.h"
#include "symbols/spelling/demangle.h"
#include "symbols/spelling/spelling.h"

#include <ctype.h>

typedef CH_ARRAY(struct ch_symbol) symbol_list;

static bool is_wanted(const GElf_Sym *raw)
{
	unsigned type = GELF_ST_TYPE(raw->st_info);
	return (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_OBJECT || type == STT_TLS) &&
	       raw->st_shndx != SHN_UNDEF && raw->st_shndx != SHN_ABS;
}

static void read_symbols(const struct ch_elf *file, const char *section_name, symbol_list *list)
{
	Elf_Scn *section = ch_elf_section(file, section_name);
	GElf_Shdr header;
	Elf_Data *data = section && gelf_getshdr(section, &header) ? elf_getdata(section, NULL) : NULL;
	if (!data)
		return;
	list->capacity =
	    list->count + 1 + data->d_size / gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT);
	list->items = ch_realloc(list->items, list->capacity, sizeof(*list->items));
	GElf_Sym raw;
	for (int i = 0; gelf_getsym(data, i, &raw); i++) {
		const char *name =
		    is_wanted(&raw) ? elf_strptr(file->elf, header.sh_link, raw.st_name) : NULL;
		if (name && *name)
			CH_PUSH(list, (struct ch_symbol){.name = name,
			                                 .value = raw.st_value,
			                                 .size = raw.st_size,
			                                 .type = GELF_ST_TYPE(raw.st_info),
			                                 .binding = GELF_ST_BIND(raw.st_info)});
	}
}

// Lower for the name that a programmer is more likely to know.
static size_t obscurity(const struct ch_symbol *symbol)
{
	size_t underscores = 0;
	while (symbol->name[underscores] == '_')
		underscores++;
	return (symbol->size ? 0 : 1000) + (symbol->binding == STB_LOCAL ? 100 : 0) + 2 * underscores +
	       (symbol->binding == STB_WEAK);
}

static int compare_aliases(const void *left, const void *right)
{
	const struct ch_symbol *a = left, *b = right;
	int order = CH_COMPARE(obscurity(a), obscurity(b));
	return order ? order : strcmp(a->name, b->name);
}

static void sort_symbols(symbol_list *list)
{
	ch_sort_by_key(list->items, list->count, sizeof(*list->items),
	               offsetof(struct ch_symbol, value));
	for (size_t first = 0, end = 0; first < list->count; first = end) {
		while (end < list->count && list->items[end].value == list->items[first].value)
			end++;
		if (end - first > 1)
			qsort(list->items + first, end - first, sizeof(*list->items), compare_aliases);
	}
}

static struct ch_symbol *keep_symbol(struct ch_image *image, const struct ch_symbol *symbol)
{
	return ch_arena_copy(&image->symbols->arena, symbol, 1, sizeof(*symbol));
}

void ch_symtab_load(struct ch_image *image)
{
	if (image->loaded.symtab)
		return;
	image->loaded.symtab = true;
	symbol_list list = {0};
	read_symbols(&image->debug, ".symtab", &list);
	if (!list.count)
		read_symbols(&image->binary, ".symtab", &list);
	if (!list.count) {
		read_symbols(&image->binary, ".dynsym", &list);
		// It has only what .dynsym lacks.
		if (ch_mini_debug_open(&image->binary, &image->mini_debug))
			read_symbols(&image->mini_debug, ".symtab", &list);
	}
	sort_symbols(&list);
	image->symtab.capacity = list.count + 1;
	image->symtab.items = ch_realloc(NULL, list.count + 1, sizeof(*image->symtab.items));
	CH_FOR_EACH (symbol, &list)
		ch_spans_add(symbol->type == STT_TLS ? &image->tls_symtab : &image->symtab, symbol->value,
		             symbol->value + CH_MAX(symbol->size, 1), symbol);
	image->symbol_store = list.items;
	ch_spans_sort(&image->symtab);
	ch_spans_sort(&image->tls_symtab);
}

const struct ch_symbol *ch_symtab_find(struct ch_image *image, uint64_t address)
{
	ch_symtab_load(image);
	const struct ch_span *span = ch_spans_find(&image->symtab, address - image->bias);
	return span ? span->item : NULL;
}

const struct ch_symbol *ch_symtab_export(struct ch_image *image, const char *name)
{
	if (!image->loaded.exports) {
		image->loaded.exports = true;
		symbol_list list = {0};
		read_symbols(&image->binary, ".dynsym", &list);
		CH_FOR_EACH (symbol, &list) {
			if (symbol->type == STT_OBJECT)
				ch_map_at(&image->exports, ch_hash_text(symbol->name))->pointer =
				    keep_symbol(image, symbol);
		}
		CH_ARRAY_RELEASE(&list);
	}
	return ch_map_get(&image->exports, ch_hash_bytes(name, strcspn(name, "@"))).constant;
}

const struct ch_module *ch_symbols_interposer(struct ch_symbols *symbols, const char *name)
{
	struct ch_image *image;
	for (size_t rank = 0; (image = ch_image_nth(symbols, rank)); rank++) {
		symbol_list list = {0};
		if (!ch_module_is_c_library(image->module))
			read_symbols(&image->binary, ".dynsym", &list);
		bool has_it = false;
		CH_FOR_EACH (symbol, &list)
			has_it |= strcmp(symbol->name, name) == 0;
		CH_ARRAY_RELEASE(&list);
		if (has_it)
			return image->module;
	}
	return NULL;
}

bool ch_symtab_is_folded(struct ch_image *image, uint64_t address)
{
	ch_symtab_load(image);
	const struct ch_span *span = ch_spans_floor(&image->symtab, address - image->bias);
	if (!span || span->start != address - image->bias || !ch_spans_twin(&image->symtab, span))
		return false;
	// The variants of one constructor or destructor differ as symbols and demangle alike. Equal
	// symbols are local functions of different units.
	const struct ch_symbol *first = span->item;
	CH_AUTO_FREE char *name = ch_demangle_symbol(first->name);
	while ((span = ch_spans_twin(&image->symtab, span))) {
		const struct ch_symbol *alias = span->item;
		CH_AUTO_FREE char *other = ch_demangle_symbol(alias->name);
		if (strcmp(first->name, alias->name) == 0 || strcmp(name, other) != 0)
			return true;
	}
	return false;
}

// clang calls the static `count` of the C function `tick` "tick.count".
static char *c_function_static(const struct ch_symbol *symbol)
{
	const char *dot = strchr(symbol->name, '.');
	if (symbol->type == STT_FUNC || !dot || dot == symbol->name || isdigit((uint8_t)dot[1]) ||
	    ch_starts_with(symbol->name, "_Z") || ch_starts_with(dot, ".lto_priv") ||
	    ch_starts_with(dot, ".llvm."))
		return NULL;
	return ch_format("%.*s()::%.*s", (int)(dot - symbol->name), symbol->name,
	                 (int)strcspn(dot + 1, "."), dot + 1);
}

const char *ch_symbol_name(struct ch_image *image, const struct ch_symbol *symbol)
{
	if (symbol->readable)
		return symbol->readable;
	CH_AUTO_FREE char *raw = ch_demangle_rust(symbol->name);
	if (raw)
		return ((struct ch_symbol *)symbol)->readable =
		           ch_spell_rust_item(&image->symbols->arena, &(struct ch_rust_crates){0}, raw);
	raw = c_function_static(symbol);
	if (!raw)
		raw = ch_demangle_symbol(symbol->name);
	struct ch_speller speller = {
	    .arena = &image->symbols->arena,
	    .inline_namespaces = &image->symbols->inline_namespaces,
	    .keeps_functions = symbol->type != STT_FUNC,
	};
	return ((struct ch_symbol *)symbol)->readable = ch_spell(&speller, raw).name;
}

const char *ch_symbols_name_around(struct ch_symbols *symbols, uint64_t address, uint64_t *offset)
{
	struct ch_image *image = ch_image_at(symbols, address);
	const struct ch_symbol *symbol = image ? ch_symtab_find(image, address) : NULL;
	if (!symbol)
		return NULL;
	*offset = address - (symbol->value + image->bias);
	return ch_symbol_name(image, symbol);
}

const char *ch_symbols_name_at(struct ch_symbols *symbols, uint64_t address)
{
	struct ch_image *image = ch_image_at(symbols, address);
	const struct ch_symbol *symbol = image ? ch_symtab_find(image, address) : NULL;
	return symbol && symbol->value + image->bias == address ? ch_symbol_name(image, symbol) : NULL;
}
