// When two DIEs are the same struct, union or enum.
#pragma once

#include "symbols/dwarf/outline.h"

// Equal for the definitions of one type, in any unit or module and from either compiler.
uint64_t ch_die_identity(struct ch_symbols *symbols, Dwarf_Die *definition);

// 0 for a type that its name identifies. For a lambda, a local class, a type in an anonymous
// namespace, or a template on any of these: what tells it from others of its name.
uint64_t ch_die_privacy(struct ch_symbols *symbols, Dwarf_Die *die);

// A hash of the namespaces around it, which also covers the inline ones that its name leaves out.
uint64_t ch_die_namespaces(struct ch_symbols *symbols, Dwarf_Die *die);

typedef CH_ARRAY(Dwarf_Die) ch_dies;

// Appends the template parameters of a class, with packs flattened.
void ch_die_template_parameters(Dwarf_Die *die, ch_dies *parameters);
