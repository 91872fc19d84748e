// The files behind one module, and the tables made from them. Each table is filled when first
// needed. Addresses in the tables are those of the file: add `bias` for the process.
#pragma once

#include "base/cursor.h"
#include "base/map.h"
#include "base/model/process.h"
#include "symbols/files/elf_file.h"
#include "symbols/spelling/rust_names.h"
#include "symbols/util/spans.h"

#include <elfutils/libdw.h>

struct ch_symbols;

// Where each thread keeps its copy of a module's thread-locals.
struct ch_tls_place {
	enum {
		CH_TLS_UNKNOWN,
		CH_TLS_STATIC,
		CH_TLS_DYNAMIC
	} kind;
	int64_t offset;          // static: from the thread pointer
	uint64_t id, generation; // dynamic: its slot, valid in vectors of this generation or later
};

// A node of an outline, by its unit's place in the module and its own in the unit.
struct ch_node_id {
	uint32_t unit, node;
};

struct ch_node_table {
	const struct ch_node_id *items;
	size_t count;
};

// See dwarf/name_index.h.
struct ch_name_index {
	bool is_whole, has_cxx;
	struct ch_map words; // by their hashes
};

struct ch_image {
	struct ch_symbols *symbols;
	const struct ch_module *module;
	uint64_t bias;
	bool is_local_only;                        // no server is asked for its files
	bool skips_dwarf;                          // only the symbols of its debug file are read
	struct ch_elf binary, debug, shared_debug; // any may be closed; the last is dwz's
	struct ch_elf mini_debug;                  // opened with the symbol table
	char *mismatch;                            // the first file that was another build
	char *missing_part;                        // a dwz or .dwo file that the DWARF needs
	char *unopened; // the first file that is there and could not be opened, with the cause

	struct {
		bool files, dwarf, symtab, units, outlines, code, catalog, variables, thread_locals;
		bool typedefs, aliases, embedders, sizes, vtables, exports, crates, lines, structs;
		bool name_index;
	} loaded;

	ch_spans symtab, tls_symtab; // of ch_symbol
	struct ch_symbol *symbol_store;

	Dwarf *dwarf, *shared_dwarf;
	char *strings; // a copy of .debug_str that dwarf/split.c may write to, once it needs one
	struct ch_cursor line_tables; // .debug_line
	uint8_t *line_headers;        // what dwarf/lines.c shows to libdw in its place
	struct ch_map split_units;    // the skeletons that have been resolved
	CH_ARRAY(struct ch_unit *) units;
	bool has_cxx, has_skeletons;
	uint64_t fingerprint; // dwarf/table_cache.c
	CH_ARRAY(struct ch_mapped) cached_tables;
	CH_ARRAY(void *) made_tables;
	struct ch_name_index name_index;
	struct ch_rust_crates crates;      // names/rust_crates.c
	ch_spans code;                     // of ch_unit
	ch_spans variables, tls_variables; // of the records of variables.c
	struct ch_map variables_by_name, counted_stems, variable_counts;
	struct ch_node_table by_stem;              // names/catalog.c
	struct ch_map spelled_stems, by_name;      // the same
	struct ch_node_table structs;              // types/relations.c
	struct ch_map aliases, embedders, by_size; // the same
	struct ch_map vtables;                     // vtable symbols, by the hash of their class's name
	struct ch_map exports;                     // variables in .dynsym, by the hash of their name

	struct ch_tls_place tls;
	CH_ARRAY(struct ch_variable) thread_locals; // with offsets for addresses
};

// Finds and opens the files of an image that has only its symbols and its module.
void ch_image_open(struct ch_image *image);
// With its files found and opened.
struct ch_image *ch_image_of(struct ch_symbols *symbols, const struct ch_module *module);
// The same, or NULL outside every module.
struct ch_image *ch_image_at(struct ch_symbols *symbols, uint64_t address);
// The same by rank, the executable first; NULL after the last.
struct ch_image *ch_image_nth(struct ch_symbols *symbols, size_t rank);
// Keeps the cause for which a file could not be opened, unless that is only that there is none.
void ch_image_note_unopened(struct ch_image *image, const char *path, int cause);
// If its units were listed, call ch_image_release_units first.
void ch_image_release(struct ch_image *image);

// The binary or, failing that, the debug file, which has the same program headers.
const struct ch_elf *ch_image_headers(const struct ch_image *image);
// The file that holds the DWARF, or NULL.
struct ch_elf *ch_image_dwarf_file(struct ch_image *image);
// The bytes of a read-only segment in the binary, or NULL.
const uint8_t *ch_image_constant_bytes(const struct ch_image *image, uint64_t address, size_t size);
