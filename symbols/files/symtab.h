// The ELF symbols of a module, by address.
#pragma once

#include "symbols/files/image.h"

struct ch_symbol {
	const char *name;     // as the linker knows it
	const char *readable; // through ch_symbol_name
	uint64_t value, size;
	uint8_t type, binding;
};

// Fills image->symtab and image->tls_symtab. Among aliases, the best-known name is found first.
void ch_symtab_load(struct ch_image *image);
// The function or variable that contains an address of the process, or NULL.
const struct ch_symbol *ch_symtab_find(struct ch_image *image, uint64_t address);
// The variable that the module exports under this name, or NULL.
const struct ch_symbol *ch_symtab_export(struct ch_image *image, const char *name);
// Several different functions start at this address of the process: identical code was folded.
bool ch_symtab_is_folded(struct ch_image *image, uint64_t address);

// As the source spells it, without parameters.
const char *ch_symbol_name(struct ch_image *image, const struct ch_symbol *symbol);
