// The state that all folders of symbols/ share.
#pragma once

#include "symbols/files/debuginfod.h"
#include "symbols/files/image.h"
#include "symbols/symbols.h"
#include "symbols/util/hash.h"
#include "symbols/util/limits.h"

struct ch_symbols {
	const struct ch_process *process;
	struct ch_symbols_options options;
	struct ch_image *images; // one for each module, in the same order
	struct ch_arena arena;
	unsigned depth; // of the recursion through DWARF that is under way

	struct ch_map units;             // by Dwarf_CU
	struct ch_map inline_namespaces; // a set, by ch_namespace_key

	// By the address of a DIE.
	struct ch_map spellings, privacies, typedef_names, function_names, full_names, die_types;
	struct ch_map template_texts; // by their hash

	struct ch_map types;        // by identity
	struct ch_map declarations; // the type that each resolves to, by name and module
	uint32_t type_count;

	// By address in the process.
	struct ch_map vtables, function_classes, pc_infos;

	struct ch_unwinder *unwinder;
	CH_ARRAY(const struct ch_type *) unlocated; // see ch_symbols_unlocated_types
	struct ch_debuginfod debuginfod;
};

// Recursion through DWARF runs between these two. False, with nothing to undo, when too deep.
static inline bool ch_symbols_descend(struct ch_symbols *symbols)
{
	if (symbols->depth == CH_MAX_NESTING)
		return false;
	symbols->depth++;
	return true;
}

static inline void ch_symbols_ascend(struct ch_symbols *symbols)
{
	symbols->depth--;
}

// A word, as ch_symbols_read finds it.
bool ch_symbols_word(struct ch_symbols *symbols, uint64_t address, uint64_t *word);
// The address lies in executable memory, as far as the dump or the binary tells.
bool ch_symbols_is_code(struct ch_symbols *symbols, uint64_t address);
