// The writers of indexes spell and qualify names differently, and some leave out the types inside
// a class. So only the words of the names are kept, and a name is lacking if all its words are.
#include "symbols/dwarf/name_index.h"

#include "base/text.h"
#include "symbols/dwarf/load.h"
#include "symbols/dwarf/outline.h"

#include <ctype.h>

enum {
	// A unit of no more bytes, as an assembler writes, has no room for a function and a type.
	LARGEST_BLANK_UNIT = 64,
	// .gdb_index
	LINKERS_VERSION = 7, // the first to tell types from other symbols
	SHORTCUT_VERSION = 9,
	UNIT_ENTRY = 16,
	ADDRESS_ENTRY = 20,
	SYMBOL_ENTRY = 8,
	UNIT_BITS = 24,
	KIND_SHIFT = 28,
	KIND_TYPE = 1,
	// .debug_names
	NAMES_VERSION = 5,
	MOST_SHARING = 8 // how often its names may go over the bytes of .debug_str
};

// Takes the next word off the text, and returns its hash; or 0 at the end.
static uint64_t next_word(const char **text)
{
	const char *start = *text;
	while (*start && !isalnum((unsigned char)*start) && *start != '_' && isascii(*start))
		start++;
	const char *end = start;
	while (isalnum((unsigned char)*end) || *end == '_' || !isascii(*end))
		end++;
	*text = end;
	return end > start ? ch_hash_bytes(start, end - start) | 1 : 0;
}

static void add_name(struct ch_name_index *index, const char *name, bool may_be_type)
{
	const bool is_mangled = ch_starts_with(name, "_Z");
	index->has_cxx = index->has_cxx || is_mangled || strstr(name, "::");
	for (uint64_t word; may_be_type && !is_mangled && (word = next_word(&name));)
		ch_map_add(&index->words, word);
}

// Empty if the section is absent, or is still packed.
static struct ch_cursor contents_of(const struct ch_elf *file, const char *name)
{
	Elf_Scn *section = ch_elf_section(file, name);
	GElf_Shdr header;
	const Elf_Data *data = gelf_getshdr(section, &header) && !(header.sh_flags & SHF_COMPRESSED)
	                           ? elf_getdata(section, NULL)
	                           : NULL;
	return data && data->d_buf ? ch_cursor_over(data->d_buf, data->d_size) : (struct ch_cursor){0};
}

struct gdb_index {
	unsigned version;
	struct ch_cursor units, addresses, symbols, pool;
	bool *has_names;       // by unit
	struct ch_map vectors; // by offset: 1, or 2 if the vector's symbols may be types
	uint64_t budget;       // of the pool's bytes, none of which a sound index has read twice
};

static bool divide(struct ch_cursor section, struct gdb_index *ret)
{
	struct ch_cursor header = section;
	const uint64_t version = ret->version = ch_cursor_uint(&header, 4);
	// The units, type units, addresses and symbols; then any shortcuts, and the constant pool.
	uint64_t starts[6] = {0};
	const unsigned last = version == SHORTCUT_VERSION ? 5 : 4;
	for (unsigned i = 0; i <= last; i++)
		starts[i] = ch_cursor_uint(&header, 4);
	ret->units = ch_cursor_slice(section, starts[0], starts[1] - starts[0]);
	ret->addresses = ch_cursor_slice(section, starts[2], starts[3] - starts[2]);
	ret->symbols = ch_cursor_slice(section, starts[3], starts[4] - starts[3]);
	ret->pool = ch_cursor_slice(section, starts[last], section.left - starts[last]);
	ret->budget = ret->pool.left;
	return version >= LINKERS_VERSION && version <= SHORTCUT_VERSION && !header.overrun &&
	       !ret->units.overrun && !ret->addresses.overrun && !ret->symbols.overrun &&
	       !ret->pool.overrun;
}

static struct ch_cursor pool_from(const struct gdb_index *index, uint64_t offset)
{
	return ch_cursor_slice(index->pool, offset, CH_MIN(index->pool.left - offset, index->budget));
}

// Notes the units that a symbol lies in. Returns what `vectors` keeps, or 0 for damage.
static uint64_t read_vector(struct gdb_index *index, uint64_t offset)
{
	struct ch_cursor in = pool_from(index, offset);
	bool may_be_type = false;
	for (uint64_t left = ch_cursor_uint(&in, 4); left && !in.overrun; left--) {
		const uint32_t entry = ch_cursor_uint(&in, 4), unit = entry % (1 << UNIT_BITS);
		may_be_type |= (entry >> KIND_SHIFT & 7) <= KIND_TYPE;
		if (unit < index->units.left / UNIT_ENTRY)
			index->has_names[unit] = true;
		index->budget -= in.overrun ? 0 : 4;
	}
	return in.overrun ? 0 : 1 + may_be_type;
}

static bool read_symbols(struct gdb_index *index, struct ch_name_index *result)
{
	for (struct ch_cursor in = index->symbols; in.left >= SYMBOL_ENTRY;) {
		const uint64_t name_at = ch_cursor_uint(&in, 4), vector_at = ch_cursor_uint(&in, 4);
		if (!name_at && !vector_at)
			continue;
		uint64_t kind = ch_map_get(&index->vectors, vector_at).number;
		if (!kind)
			kind = ch_map_at(&index->vectors, vector_at)->number = read_vector(index, vector_at);
		struct ch_cursor text = pool_from(index, name_at);
		const char *name = ch_cursor_string(&text);
		if (!kind || !name)
			return false;
		index->budget -= strlen(name) + 1;
		add_name(result, name, kind == 2);
	}
	return true;
}

static bool is_covered(const struct gdb_index *index, uint64_t unit)
{
	return unit < index->units.left / UNIT_ENTRY &&
	       (index->has_names[unit] ||
	        ch_load(index->units.next + unit * UNIT_ENTRY + 8, 8) <= LARGEST_BLANK_UNIT);
}

// lld lists the units that were compiled without -ggnu-pubnames, but none of their names. gdb files
// the names of a partial unit under another, so of its units only those with code must have some.
static bool names_its_units(const struct gdb_index *index)
{
	bool is_whole = true;
	for (uint64_t unit = 0;
	     index->version == LINKERS_VERSION && unit < index->units.left / UNIT_ENTRY; unit++)
		is_whole &= is_covered(index, unit);
	for (struct ch_cursor in = index->addresses; in.left >= ADDRESS_ENTRY;)
		is_whole &=
		    is_covered(index, ch_load(ch_cursor_bytes(&in, ADDRESS_ENTRY) + ADDRESS_ENTRY - 4, 4));
	return is_whole;
}

// It lies apart from the DWARF, which can stay packed.
static bool read_gdb_index(struct ch_cursor section, struct ch_name_index *result)
{
	struct gdb_index index = {0};
	if (!divide(section, &index))
		return false;
	index.has_names = ch_alloc(index.units.left / UNIT_ENTRY, sizeof(bool));
	const bool is_whole =
	    read_symbols(&index, result) && result->words.count && names_its_units(&index);
	free(index.has_names);
	ch_map_release(&index.vectors);
	return is_whole;
}

struct debug_names {
	struct ch_cursor strings;
	struct ch_map units; // the offsets of those that are covered
	uint64_t budget;     // of the strings' bytes
};

// One of the section's tables, as DWARF 5 has it in 6.1.1.4. Every name may be a type's.
static bool read_table(struct ch_cursor *section, struct debug_names *names,
                       struct ch_name_index *result)
{
	uint64_t length = ch_cursor_uint(section, 4);
	const unsigned width = length == UINT32_MAX ? 8 : 4;
	length = width == 8 ? ch_cursor_uint(section, 8) : length;
	struct ch_cursor in = ch_cursor_slice(*section, 0, length);
	ch_cursor_bytes(section, length);
	const uint64_t version = ch_cursor_uint(&in, 4) & UINT16_MAX, units = ch_cursor_uint(&in, 4);
	const uint64_t local_types = ch_cursor_uint(&in, 4), foreign_types = ch_cursor_uint(&in, 4);
	const uint64_t buckets = ch_cursor_uint(&in, 4), count = ch_cursor_uint(&in, 4);
	ch_cursor_uint(&in, 4);                                     // the size of the abbreviations
	ch_cursor_bytes(&in, (ch_cursor_uint(&in, 4) + 3) / 4 * 4); // the augmentation
	for (uint64_t i = 0; i < units && !in.overrun; i++)
		ch_map_add(&names->units, ch_cursor_uint(&in, width));
	ch_cursor_bytes(&in,
	                local_types * width + foreign_types * 8 + (buckets ? buckets + count : 0) * 4);
	for (uint64_t i = 0; i < count && !in.overrun; i++) {
		const uint64_t at = ch_cursor_uint(&in, width);
		struct ch_cursor text =
		    ch_cursor_slice(names->strings, at, CH_MIN(names->strings.left - at, names->budget));
		const char *name = ch_cursor_string(&text);
		if (!name)
			return false;
		names->budget -= strlen(name) + 1;
		add_name(result, name, true);
	}
	return version == NAMES_VERSION && !in.overrun;
}

// clang leaves out the units that were compiled without -gpubnames.
static bool covers_units(struct ch_image *image, const struct debug_names *names)
{
	ch_image_list_units(image);
	CH_FOR_EACH (unit, &image->units) {
		Dwarf_Die *die = &(*unit)->skeleton;
		if (!(*unit)->is_shared && (*unit)->size > LARGEST_BLANK_UNIT &&
		    !ch_map_get(&names->units, dwarf_dieoffset(die) - dwarf_cuoffset(die)).number)
			return false;
	}
	return true;
}

// Its names lie in .debug_str, so the DWARF has to be unpacked.
static bool read_debug_names(struct ch_image *image, struct ch_name_index *result)
{
	const struct ch_elf *file = ch_image_dwarf_file(image);
	if (!ch_elf_section(file, ".debug_names") || !ch_image_dwarf(image))
		return false;
	struct ch_cursor section = contents_of(file, ".debug_names");
	struct debug_names names = {.strings = contents_of(file, ".debug_str")};
	names.budget = MOST_SHARING * names.strings.left;
	bool is_whole = section.left;
	while (is_whole && section.left)
		is_whole = read_table(&section, &names, result);
	is_whole = is_whole && covers_units(image, &names);
	ch_map_release(&names.units);
	return is_whole;
}

// NULL if the module is to be read.
static const struct ch_name_index *index_of(struct ch_image *image)
{
	struct ch_name_index *index = &image->name_index;
	const struct ch_elf *file = ch_image_dwarf_file(image);
	if (!file || image->loaded.outlines)
		return NULL;
	if (!image->loaded.name_index) {
		image->loaded.name_index = true;
		index->is_whole = read_gdb_index(contents_of(file, ".gdb_index"), index) ||
		                  read_debug_names(image, index);
	}
	return index->is_whole ? index : NULL;
}

bool ch_name_index_lacks(struct ch_image *image, const char *name)
{
	const struct ch_name_index *index = index_of(image);
	bool has_word = false;
	for (uint64_t word; index && (word = next_word(&name)); has_word = true) {
		if (ch_map_get(&index->words, word).number)
			return false;
	}
	return has_word;
}

bool ch_name_index_lacks_cxx(struct ch_image *image)
{
	const struct ch_name_index *index = index_of(image);
	return index && !index->has_cxx;
}
