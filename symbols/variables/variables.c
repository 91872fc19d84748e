// Globals, statics and thread-locals. The index holds only where each starts: its type, and so its
// size, is read when an address near it is asked for.
#include "symbols/dwarf/expression.h"
#include "symbols/dwarf/lines.h"
#include "symbols/files/symtab.h"
#include "symbols/types/type_table.h"
#include "symbols/variables/tls.h"

#include <inttypes.h>

enum {
	MAX_TWINS = 16
};

struct record {
	Dwarf_Die die;
	// clang splits a static struct whose address is never taken, and each piece is a record.
	uint64_t piece_offset, piece_size;
	struct ch_variable *variable; // once read, without its address
	uint64_t position;
	const struct record *namesake; // the last before it with the same unqualified name
};

static void index_variable(struct ch_image *image, Dwarf_Die die)
{
	struct ch_expression rest;
	if (!dwarf_attr(&die, DW_AT_location, &rest.attribute) ||
	    dwarf_getlocation(&rest.attribute, &rest.ops, &rest.count) != 0)
		return;
	struct ch_machine machine = {.image = image};
	struct ch_place place;
	for (uint64_t offset = 0; ch_expression_next(&machine, &rest, &place); offset += place.size) {
		bool is_tls = place.kind == CH_PLACE_THREAD_LOCAL;
		if (!is_tls && place.kind != CH_PLACE_MEMORY)
			continue;
		struct record *record = CH_ARENA_NEW(&image->symbols->arena, struct record);
		*record = (struct record){.die = die, .piece_offset = offset, .piece_size = place.size};
		if (!offset) {
			union ch_value *last =
			    ch_map_at(&image->variables_by_name, ch_hash_text(ch_die_name(&die)));
			record->namesake = last->constant;
			record->position = place.value;
			last->constant = record;
		}
		uint64_t start = is_tls ? ch_tls_offset(image, place.value) : place.value - image->bias;
		ch_spans_add(is_tls ? &image->tls_variables : &image->variables, start, start + 1, record);
	}
}

static void index_variables(struct ch_image *image)
{
	if (image->loaded.variables)
		return;
	image->loaded.variables = true;
	ch_image_outline(image);
	CH_FOR_EACH (unit, &image->units) {
		CH_FOR_EACH (node, &(*unit)->nodes) {
			Dwarf_Die die = ch_node_die(*unit, node);
			if (node->tag == DW_TAG_variable && ch_die_name(&die))
				index_variable(image, die);
		}
	}
	ch_spans_sort(&image->variables);
	ch_spans_sort(&image->tls_variables);
}

// The member or element that has the offset inside it, or NULL. Extends the name to match.
static const struct ch_type *part_at(const struct ch_type *type, uint64_t *offset,
                                     struct ch_text *name)
{
	if (type->kind == CH_TYPE_ARRAY && ch_type_target(type)->size) {
		type = ch_type_target(type);
		ch_text_format(name, "[%" PRIu64 "]", *offset / type->size);
		*offset %= type->size;
		return type;
	}
	struct ch_members members = ch_type_members(type);
	const struct ch_member *found = NULL;
	for (size_t i = 0; type->kind == CH_TYPE_STRUCT && i < members.count; i++) {
		const struct ch_member *member = &members.items[i];
		if (*offset - member->offset < member->type->size &&
		    (!found || member->type->size > found->type->size))
			found = member;
	}
	if (!found)
		return NULL;
	if (found->name)
		ch_text_format(name, ".%s", found->name);
	*offset -= found->offset;
	return found->type;
}

static void narrow_to_piece(struct ch_symbols *symbols, const struct record *record,
                            struct ch_variable *variable)
{
	CH_AUTO_TEXT name = {0};
	ch_text_add(&name, variable->name);
	const struct ch_type *type = variable->type;
	uint64_t offset = record->piece_offset;
	for (unsigned i = 0; type && (offset || type->size != record->piece_size); i++)
		type = i < CH_MAX_NESTING ? part_at(type, &offset, &name) : NULL;
	if (type)
		variable->name = ch_arena_strdup(&symbols->arena, ch_text_string(&name));
	variable->type = type;
	variable->size = record->piece_size;
}

static const struct ch_variable *read_variable(struct ch_image *image, const struct ch_span *span,
                                               const ch_spans *symtab)
{
	struct record *record = (struct record *)span->item;
	if (record->variable)
		return record->variable;
	struct ch_symbols *symbols = image->symbols;
	struct ch_variable *variable = CH_ARENA_NEW(&symbols->arena, struct ch_variable);
	*variable = (struct ch_variable){
	    .name = ch_die_spelling(symbols, &record->die)->name,
	    .type = ch_type_of(symbols, &record->die),
	    .file = ch_die_file(symbols, &record->die, DW_AT_decl_file),
	    .line = ch_die_line(&record->die),
	    .module = image->module,
	};
	variable->size = variable->type->size;
	const struct ch_span *found = ch_spans_find(symtab, span->start);
	const struct ch_symbol *symbol = found && found->start == span->start ? found->item : NULL;
	Dwarf_Die scope;
	// clang does not name a function that is inlined everywhere.
	if (symbol && ch_die_scope(symbols, &record->die, &scope) &&
	    dwarf_tag(&scope) == DW_TAG_subprogram && !ch_die_name(&scope))
		variable->name = ch_symbol_name(image, symbol);
	if (record->piece_size)
		narrow_to_piece(symbols, record, variable);
	else if (symbol && !variable->size) // its type is incomplete
		variable->size = symbol->size;
	return record->variable = variable;
}

// The variable that contains a position, which is an address in the file or an offset in the
// thread-local block. Its address is given likewise.
static bool find_in_dwarf(struct ch_image *image, bool is_tls, uint64_t position,
                          struct ch_variable *ret)
{
	index_variables(image);
	ch_symtab_load(image);
	const ch_spans *spans = is_tls ? &image->tls_variables : &image->variables;
	const ch_spans *symtab = is_tls ? &image->tls_symtab : &image->symtab;
	const struct ch_span *span = ch_spans_floor(spans, position);
	for (unsigned i = 0; span && i < MAX_TWINS; i++, span = ch_spans_twin(spans, span)) {
		// A thread-local that the linker discarded is left at offset 0, beside the real one.
		const struct ch_span *symbol = is_tls && !span->start ? ch_spans_find(symtab, 0) : NULL;
		Dwarf_Die die = ((const struct record *)span->item)->die;
		if (symbol && !strstr(((const struct ch_symbol *)symbol->item)->name, ch_die_name(&die)))
			continue;
		const struct ch_variable *variable = read_variable(image, span, symtab);
		if (position - span->start < variable->size) {
			*ret = *variable;
			ret->address = span->start;
			return true;
		}
	}
	return false;
}

static struct ch_variable from_symbol(struct ch_image *image, const struct ch_symbol *symbol)
{
	return (struct ch_variable){
	    .name = ch_symbol_name(image, symbol),
	    .address = symbol->value,
	    .size = symbol->size,
	    .module = image->module,
	};
}

// An executable holds the copy of a library's variable that it uses, and only the library has the
// DWARF of it.
static void describe_copy(struct ch_image *image, const struct ch_symbol *symbol,
                          struct ch_variable *variable)
{
	if (image->module != image->symbols->process->executable ||
	    (image->binary.elf ? !ch_symtab_export(image, symbol->name) : symbol->binding == STB_LOCAL))
		return;
	struct ch_image *library;
	for (size_t rank = 1; (library = ch_image_nth(image->symbols, rank)); rank++) {
		const struct ch_symbol *original =
		    ch_image_dwarf_file(library) ? ch_symtab_export(library, symbol->name) : NULL;
		struct ch_variable found;
		if (original && original->size == symbol->size &&
		    find_in_dwarf(library, false, original->value, &found) &&
		    found.address == original->value && found.size == symbol->size) {
			variable->type = found.type;
			variable->file = found.file;
			variable->line = found.line;
			return;
		}
	}
}

bool ch_symbols_variable_at(struct ch_symbols *symbols, uint64_t address, struct ch_variable *ret)
{
	struct ch_image *image = ch_image_at(symbols, address);
	// The loader puts a pointer to its own memory in the global offset table of nearly every
	// module. That is no variable, and no reason to read DWARF.
	if (!image ||
	    (!image->loaded.variables && (ch_symbols_is_in_section(symbols, address, ".got.plt") ||
	                                  ch_symbols_is_in_section(symbols, address, ".got"))))
		return false;
	if (!find_in_dwarf(image, false, address - image->bias, ret)) {
		const struct ch_symbol *symbol = ch_symtab_find(image, address);
		if (!symbol || symbol->type != STT_OBJECT || !symbol->size)
			return false;
		*ret = from_symbol(image, symbol);
		describe_copy(image, symbol, ret);
	}
	ret->address += image->bias;
	return true;
}

// rustc describes each as a variable `<T as Trait>::{vtable}`, whose type refers to T.
const struct ch_type *ch_symbols_rust_vtable(struct ch_symbols *symbols, uint64_t address)
{
	struct ch_image *image = ch_image_at(symbols, address);
	if (!image)
		return NULL;
	index_variables(image);
	struct ch_choice choice = {0};
	const struct ch_span *span = ch_spans_floor(&image->variables, address - image->bias);
	for (; span && span->start == address - image->bias;
	     span = ch_spans_twin(&image->variables, span)) {
		Dwarf_Die die = ((const struct record *)span->item)->die;
		if (ch_ends_with(ch_die_name(&die), "{vtable}") && ch_die_type(&die, &die) &&
		    ch_die_follow(&die, DW_AT_containing_type))
			ch_choice_offer(&choice, ch_type_from_die(symbols, &die));
	}
	return ch_choice_result(choice);
}

// The instances of a template share their unqualified name, so all are counted at once.
static void count_namesakes(struct ch_image *image, const struct record *record)
{
	// An inline variable is described in every unit that uses it.
	CH_AUTO_MAP seen = {0};
	for (; record; record = record->namesake) {
		Dwarf_Die die = record->die;
		if (record->position == image->bias)
			continue;
		const uint64_t name = ch_hash_text(ch_die_spelling(image->symbols, &die)->name);
		if (ch_map_add(&seen, ch_hash_pair(name, record->position)))
			ch_map_at(&image->variable_counts, name)->number++;
	}
}

unsigned ch_symbols_count_named(struct ch_symbols *symbols, const struct ch_module *module,
                                const char *name)
{
	struct ch_image *image = ch_image_of(symbols, module);
	index_variables(image);
	const char *colon = strrchr(name, ':');
	const uint64_t stem = ch_hash_text(colon ? colon + 1 : name);
	if (ch_map_add(&image->counted_stems, stem))
		count_namesakes(image, ch_map_get(&image->variables_by_name, stem).constant);
	return ch_map_get(&image->variable_counts, ch_hash_text(name)).number;
}

// Gives types to the thread-locals that only the symbol table places. A name must be that of one
// symbol and one definition, and their sizes must agree.
static void describe_by_name(struct ch_image *image)
{
	struct match {
		struct ch_variable *variable;
		Dwarf_Die die;
		unsigned symbols, definitions;
	};
	struct ch_symbols *symbols = image->symbols;
	CH_AUTO_FREE struct match *matches = ch_alloc(image->thread_locals.count + 1, sizeof(*matches));
	CH_AUTO_MAP by_name = {0};
	size_t count = 0;
	CH_FOR_EACH (variable, &image->thread_locals) {
		union ch_value *slot = ch_map_at(&by_name, ch_hash_text(variable->name));
		if (!slot->pointer) {
			matches[count] = (struct match){.variable = variable};
			slot->pointer = &matches[count++];
		}
		((struct match *)slot->pointer)->symbols++;
	}
	CH_FOR_EACH (unit, &image->units) {
		CH_FOR_EACH (node, &(*unit)->nodes) {
			Dwarf_Die die = ch_node_die(*unit, node);
			if (node->tag != DW_TAG_variable || dwarf_hasattr(&die, DW_AT_location) ||
			    !ch_die_name(&die))
				continue;
			const char *name = ch_die_spelling(symbols, &die)->name;
			struct match *match = ch_map_get(&by_name, ch_hash_text(name)).pointer;
			if (match) {
				match->die = die;
				match->definitions++;
			}
		}
	}
	for (struct match *match = matches; match < matches + count; match++) {
		if (match->variable->type || match->symbols != 1 || match->definitions != 1)
			continue;
		const struct ch_type *type = ch_type_of(symbols, &match->die);
		if (type->size != match->variable->size)
			continue;
		match->variable->type = type;
		match->variable->file = ch_die_file(symbols, &match->die, DW_AT_decl_file);
		match->variable->line = ch_die_line(&match->die);
	}
}

static void list_thread_locals(struct ch_image *image)
{
	image->loaded.thread_locals = true;
	ch_tls_locate(image);
	if (image->tls.kind == CH_TLS_UNKNOWN)
		return;
	index_variables(image);
	ch_symtab_load(image);
	CH_AUTO_MAP seen = {0};
	const ch_spans *sources[] = {&image->tls_variables, &image->tls_symtab};
	for (size_t i = 0; i < CH_LENGTH(sources); i++) {
		CH_FOR_EACH (span, sources[i]) {
			struct ch_variable variable;
			if (!find_in_dwarf(image, true, span->start, &variable)) {
				const struct ch_span *symbol = ch_spans_find(&image->tls_symtab, span->start);
				if (!symbol)
					continue;
				variable = from_symbol(image, symbol->item);
			}
			uint64_t limit = ch_tls_size(image);
			if (variable.size && variable.size <= limit &&
			    variable.address <= limit - variable.size && ch_map_add(&seen, variable.address))
				CH_PUSH(&image->thread_locals, variable);
		}
	}
	if (image->symbols->process->cpu->elf_machine == EM_AARCH64)
		describe_by_name(image);
}

void ch_symbols_each_thread_local(struct ch_symbols *symbols, const struct ch_thread *thread,
                                  ch_variable_visitor *visit, void *context)
{
	CH_FOR_EACH (module, &symbols->process->modules) {
		bool may_have_some =
		    module->tls_size || (!module->has_headers && module == symbols->process->executable);
		if (!may_have_some || !thread->thread_pointer)
			continue;
		struct ch_image *image = ch_image_of(symbols, module);
		if (!image->loaded.thread_locals)
			list_thread_locals(image);
		uint64_t block = ch_tls_block(image, thread);
		for (size_t i = 0; block && i < image->thread_locals.count; i++) {
			struct ch_variable variable = image->thread_locals.items[i];
			variable.address += block;
			visit(context, &variable);
		}
	}
}
