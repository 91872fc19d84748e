// The outline of a unit: its scopes, types, function definitions and static variables, found in one
// pass. DWARF has no link from a DIE to its parent; the outline supplies it.
#pragma once

#include "symbols/dwarf/die.h"
#include "symbols/files/image.h"

struct ch_node {
	uint32_t start, end; // of the DIE and all its children, in bytes from the unit's DIE
	uint32_t parent;     // 1 + its index, or 0
	uint32_t stem;       // ch_stem_hash of a type's name; 0 when it has none
	uint32_t shape;      // a hash of a type's size, line and member names
	uint16_t tag;
	bool is_declaration : 1;
	bool has_code : 1;
	bool is_inline : 1;       // a namespace
	bool is_template : 1;     // it has parameter DIEs
	bool has_simple_name : 1; // a type's, without template arguments
};

// A row of a line table holds up to the next.
struct ch_line_row {
	uint64_t key; // twice its address, plus 1 unless it only ends a sequence
	uint32_t file, line;
};

typedef CH_ARRAY(struct ch_line_row) ch_line_rows;

struct ch_unit {
	struct ch_image *image;
	Dwarf_Die root;
	Dwarf_Die skeleton; // has the address ranges and lines; `root` again unless the unit is split
	uint32_t size;      // from the start of `root`
	bool is_shared;     // a type unit or partial unit: others refer into it
	bool is_cxx, is_rust;
	bool has_simple_names; // some class template is named without its arguments
	bool has_cached_nodes; // which are read-only
	struct {
		bool nodes, namespaces, functions, typedefs, unnamed, function_names, namesakes, lines;
	} loaded;
	CH_ARRAY(struct ch_node) nodes; // in the order of the file
	ch_spans functions;             // of ch_node
	ch_spans unnamed_classes;       // of ch_node, by line
	ch_line_rows lines;             // by key
	struct ch_map namesakes;        // names/template_names.c
};

// Fills image->units, without outlining them.
void ch_image_list_units(struct ch_image *image);
void ch_image_release_units(struct ch_image *image);
// Outlines all units, on several threads, unless the cache has them.
void ch_image_outline(struct ch_image *image);
void ch_unit_outline(struct ch_unit *unit);
// The DIE's unit, outlined; or NULL.
struct ch_unit *ch_unit_of(struct ch_symbols *symbols, const Dwarf_Die *die);

Dwarf_Die ch_node_die(const struct ch_unit *unit, const struct ch_node *node);
// NULL at the top of the unit.
const struct ch_node *ch_node_parent(const struct ch_unit *unit, const struct ch_node *node);
// The innermost node that is the DIE or lies around it, or NULL.
const struct ch_node *ch_node_around(const struct ch_unit *unit, const Dwarf_Die *die);

// The namespace, type or function in which the DIE was declared. False at file scope.
bool ch_die_scope(struct ch_symbols *symbols, Dwarf_Die *die, Dwarf_Die *ret);

// Of an unqualified name, up to its template arguments. 0 for NULL alone.
uint32_t ch_stem_hash(const char *name);
