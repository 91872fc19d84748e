#include "symbols/site.h"

#include "symbols/code.h"
#include "symbols/context.h"
#include "symbols/naming.h"
#include "symbols/symtab.h"

enum {
	MAX_SCOPES = 512,
	MAX_BARE_BLOCKS = 8,
};

// The block or inlined call directly inside `scope` that has the address.
static bool find_inner(Dwarf_Die *scope, uint64_t address, unsigned depth, Dwarf_Die *ret)
{
	CH_EACH_CHILD (child, scope) {
		int tag = dwarf_tag(&child);
		if (tag != DW_TAG_lexical_block && tag != DW_TAG_inlined_subroutine)
			continue;
		if (dwarf_haspc(&child, address) > 0) {
			*ret = child;
			return true;
		}
		// gcc writes blocks without addresses around others that have them.
		if (tag == DW_TAG_lexical_block && !dwarf_hasattr(&child, DW_AT_low_pc) &&
		    !dwarf_hasattr(&child, DW_AT_ranges) && depth < MAX_BARE_BLOCKS &&
		    find_inner(&child, address, depth + 1, ret))
			return true;
	}
	return false;
}

static void find_line(struct ch_image *image, uint64_t address, struct ch_frame *frame)
{
	struct ch_unit *unit = ch_code_unit(image, address);
	Dwarf_Line *line = unit ? dwarf_getsrc_die(&unit->skeleton, address - image->bias) : NULL;
	int number;
	if (line && dwarf_lineno(line, &number) == 0) {
		frame->file = dwarf_linesrc(line, NULL, NULL);
		frame->line = number;
	}
}

// Cuts the chain of scopes into levels, from its inner end.
static void add_levels(struct ch_site *site, Dwarf_Die *scopes, size_t count)
{
	struct ch_symbols *symbols = site->image->symbols;
	struct ch_frame frame = site->levels[0].frame;
	site->levels = ch_arena_alloc(&symbols->arena, count, sizeof(*site->levels));
	site->level_count = 0;
	for (size_t start = count, end = count; start-- > 0;) {
		Dwarf_Die *function = &scopes[start];
		if (dwarf_tag(function) == DW_TAG_lexical_block)
			continue;
		const char *name = ch_die_spelling(symbols, function)->name;
		frame.function = *name ? name : NULL;
		frame.inlined = start > 0;
		site->levels[site->level_count++] =
		    (struct ch_level){.frame = frame, .scopes = function, .scope_count = end - start};
		frame.file = start ? ch_die_file(function, DW_AT_call_file) : NULL;
		frame.line = ch_die_number(function, DW_AT_call_line, 0);
		end = start;
	}
}

static void describe(struct ch_site *site)
{
	struct ch_image *image = site->image;
	site->levels[0].frame.module = image->module;
	find_line(image, site->address, &site->levels[0].frame);

	Dwarf_Die scopes[MAX_SCOPES];
	if (ch_code_function(image, site->address, &scopes[0])) {
		size_t count = 1;
		while (count < MAX_SCOPES &&
		       find_inner(&scopes[count - 1], site->address - image->bias, 0, &scopes[count]))
			count++;
		add_levels(site, ch_arena_copy(&image->symbols->arena, scopes, count, sizeof(*scopes)),
		           count);
	}
	struct ch_frame *outermost = &site->levels[site->level_count - 1].frame;
	const struct ch_symbol *symbol =
	    outermost->function ? NULL : ch_symtab_find(image, site->address);
	if (symbol)
		outermost->function = ch_symbol_name(image, symbol);
}

struct ch_site *ch_site_at(struct ch_symbols *symbols, uint64_t address)
{
	struct ch_site *site = ch_map_get(&symbols->sites, address).pointer;
	if (site)
		return site;
	site = CH_ARENA_NEW(&symbols->arena, struct ch_site);
	*site = (struct ch_site){
	    .image = ch_image_at(symbols, address),
	    .address = address,
	    .levels = CH_ARENA_NEW(&symbols->arena, struct ch_level),
	    .level_count = 1,
	};
	if (site->image)
		describe(site);
	return ch_map_at(&symbols->sites, address)->pointer = site;
}

bool ch_symbols_caller(struct ch_symbols *symbols, uint64_t return_address, size_t depth,
                       struct ch_frame *ret)
{
	const struct ch_site *site = ch_site_at(symbols, return_address - 1);
	if (depth >= site->level_count)
		return false;
	*ret = site->levels[depth].frame;
	ret->pc = return_address;
	return true;
}
