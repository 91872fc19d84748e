#include "symbols/frames/pc_info.h"

#include "symbols/dwarf/code.h"
#include "symbols/dwarf/lines.h"
#include "symbols/files/context.h"
#include "symbols/files/symtab.h"
#include "symbols/names/naming.h"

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
	if (unit)
		ch_unit_line_at(unit, address, &frame->file, &frame->line);
}

// Cuts the chain of scopes into levels, from its inner end.
static void add_levels(struct ch_pc_info *info, Dwarf_Die *scopes, size_t count)
{
	struct ch_symbols *symbols = info->image->symbols;
	struct ch_frame frame = info->levels[0].frame;
	info->levels = ch_arena_alloc(&symbols->arena, count, sizeof(*info->levels));
	info->level_count = 0;
	for (size_t start = count, end = count; start-- > 0;) {
		Dwarf_Die *function = &scopes[start];
		if (dwarf_tag(function) == DW_TAG_lexical_block)
			continue;
		const char *name = ch_die_spelling(symbols, function)->name;
		frame.function = *name ? name : NULL;
		frame.inlined = start > 0;
		info->levels[info->level_count++] =
		    (struct ch_level){.frame = frame, .scopes = function, .scope_count = end - start};
		frame.file = start ? ch_die_file(symbols, function, DW_AT_call_file) : NULL;
		frame.line = ch_die_number(function, DW_AT_call_line, 0);
		end = start;
	}
}

static void describe(struct ch_pc_info *info)
{
	struct ch_image *image = info->image;
	info->levels[0].frame.module = image->module;
	find_line(image, info->address, &info->levels[0].frame);

	Dwarf_Die scopes[MAX_SCOPES];
	if (ch_code_function(image, info->address, &scopes[0])) {
		size_t count = 1;
		while (count < MAX_SCOPES &&
		       find_inner(&scopes[count - 1], info->address - image->bias, 0, &scopes[count]))
			count++;
		add_levels(info, ch_arena_copy(&image->symbols->arena, scopes, count, sizeof(*scopes)),
		           count);
	}
	struct ch_frame *outermost = &info->levels[info->level_count - 1].frame;
	const struct ch_symbol *symbol =
	    outermost->function ? NULL : ch_symtab_find(image, info->address);
	if (symbol)
		outermost->function = ch_symbol_name(image, symbol);
}

struct ch_pc_info *ch_pc_info_at(struct ch_symbols *symbols, uint64_t address)
{
	struct ch_pc_info *info = ch_map_get(&symbols->pc_infos, address).pointer;
	if (info)
		return info;
	info = CH_ARENA_NEW(&symbols->arena, struct ch_pc_info);
	*info = (struct ch_pc_info){
	    .image = ch_image_at(symbols, address),
	    .address = address,
	    .levels = CH_ARENA_NEW(&symbols->arena, struct ch_level),
	    .level_count = 1,
	};
	if (info->image)
		describe(info);
	return ch_map_at(&symbols->pc_infos, address)->pointer = info;
}

bool ch_symbols_caller(struct ch_symbols *symbols, uint64_t return_address, size_t depth,
                       struct ch_frame *ret)
{
	const struct ch_pc_info *info = ch_pc_info_at(symbols, return_address - 1);
	if (depth >= info->level_count)
		return false;
	*ret = info->levels[depth].frame;
	ret->pc = return_address;
	return true;
}
