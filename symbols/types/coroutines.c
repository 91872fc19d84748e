// The frames of C++ coroutines. With gcc and clang alike, a frame starts with the addresses of the
// functions that resume and destroy it. Their symbols are the coroutine's with a suffix, and their
// DWARF has the frame's members.
#include "symbols/dwarf/code.h"
#include "symbols/files/symtab.h"
#include "symbols/spelling/demangle.h"
#include "symbols/types/type_table.h"

#include <ctype.h>
#include <inttypes.h>

enum {
	MAX_SCOPE_DEPTH = 2
};

// The symbol of the function that starts at the address, up to one of two suffixes; or NULL.
static char *stem_at(struct ch_symbols *symbols, uint64_t address, const char *suffix,
                     const char *other_suffix)
{
	struct ch_image *image = ch_image_at(symbols, address);
	const struct ch_symbol *symbol = image ? ch_symtab_find(image, address) : NULL;
	if (!symbol || symbol->value + image->bias != address || ch_symtab_is_folded(image, address))
		return NULL;
	const char *end = strstr(symbol->name, suffix);
	end = end ? end : strstr(symbol->name, other_suffix);
	return end ? ch_strndup(symbol->name, end - symbol->name) : NULL;
}

// gcc 12 ends the stem with its parameter's type, "9_Z1fv.Frame", which has the coroutine's symbol.
static const char *own_symbol(const char *stem)
{
	size_t length = strlen(stem);
	for (size_t at = 0; ch_ends_with(stem, ".Frame") && at < length; at++) {
		char *end;
		if (isdigit((unsigned char)stem[at]) &&
		    strtoul(stem + at, &end, 10) == length - (end - stem))
			return end;
	}
	return stem;
}

static bool find_frame(Dwarf_Die *scope, unsigned depth, Dwarf_Die *frame)
{
	CH_EACH_CHILD (child, scope) {
		const char *name = ch_die_name(&child);
		if (name && (strcmp(name, "frame_ptr") == 0 || strcmp(name, "__coro_frame") == 0) &&
		    ch_die_core_type(&child, true, frame) && dwarf_tag(frame) == DW_TAG_structure_type)
			return true;
		if (dwarf_tag(&child) == DW_TAG_lexical_block && depth < MAX_SCOPE_DEPTH &&
		    find_frame(&child, depth + 1, frame))
			return true;
	}
	return false;
}

static bool frame_of(struct ch_symbols *symbols, uint64_t address, Dwarf_Die *frame)
{
	struct ch_image *image = ch_image_at(symbols, address);
	Dwarf_Die function;
	if (!image || !ch_code_function(image, address, &function))
		return false;
	Dwarf_Die origin = ch_die_origin(&function);
	return find_frame(&function, 0, frame) || find_frame(&origin, 0, frame);
}

// gcc adds the depth and the number of its scope to a local's name: `body_1_2`.
static const char *source_name(struct ch_symbols *symbols, const char *name)
{
	if (strcmp(name, "_Coro_promise") == 0 || strcmp(name, "__promise") == 0)
		return "promise";
	size_t length = strlen(name);
	for (int numbers = 0; numbers < 2; numbers++) {
		size_t end = length;
		while (length && isdigit((unsigned char)name[length - 1]))
			length--;
		if (length == end || length < 2 || name[--length] != '_')
			return name;
	}
	CH_AUTO_FREE char *plain = ch_strndup(name, length);
	return ch_arena_strdup(&symbols->arena, plain);
}

// Compilers give all frames one name, or a mangled one, so each coroutine gets a type of its own.
static const struct ch_type *frame_type(struct ch_symbols *symbols, Dwarf_Die *die, uint64_t key,
                                        const char *name, bool is_done)
{
	CH_AUTO_FREE char *unique = ch_format("<frame %" PRIx64 ">", key);
	struct ch_type_record *record = ch_type_record(ch_type_scalar(
	    symbols, unique, CH_TYPE_STRUCT, ch_die_number(die, DW_AT_byte_size, 0), false));
	record->die = *die;
	record->name = record->type.bare_name = name;
	record->name_gap = strlen(name);
	record->type.is_cxx = true;
	struct ch_members all = ch_type_members(&record->type);
	struct ch_member *kept = ch_arena_alloc(&symbols->arena, all.count, sizeof(*kept));
	size_t count = 0;
	for (size_t i = 0; i < all.count; i++) {
		if (!all.items[i].name)
			continue;
		kept[count] = all.items[i];
		kept[count].name = source_name(symbols, all.items[i].name);
		count += !is_done || strcmp(kept[count].name, "promise") == 0;
	}
	record->members = (struct ch_members){kept, count};
	return &record->type;
}

bool ch_symbols_coroutine(struct ch_symbols *symbols, uint64_t resume, uint64_t destroy,
                          struct ch_coroutine *ret)
{
	CH_AUTO_FREE char *stem = stem_at(symbols, destroy, ".destroy", ".cleanup");
	CH_AUTO_FREE char *other = stem ? stem_at(symbols, resume, ".actor", ".resume") : NULL;
	if (!stem || (resume && (!other || strcmp(stem, other) != 0)))
		return false;
	CH_AUTO_FREE char *function = ch_demangle_symbol(own_symbol(stem));
	CH_AUTO_FREE char *name = ch_format(
	    "<coroutine %s>", ch_spell_in(symbols, ch_image_at(symbols, destroy), NULL, function).name);
	*ret = (struct ch_coroutine){.name = ch_arena_strdup(&symbols->arena, name)};
	Dwarf_Die frame;
	if (frame_of(symbols, destroy, &frame) || frame_of(symbols, resume, &frame))
		ret->type = frame_type(symbols, &frame, 2 * destroy + !resume, ret->name, !resume);
	return true;
}
