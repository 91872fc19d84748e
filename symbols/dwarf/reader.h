// Reads all the DIEs of a unit in the order of the file, and of each only what an outline needs.
#pragma once

#include "base/alloc.h"
#include "base/arena.h"
#include "base/map.h"
#include "symbols/dwarf/forms.h"

#include <elfutils/libdw.h>

enum ch_read_attribute {
	// These have their values kept.
	CH_AT_NAME,
	CH_AT_LOCATION,
	CH_AT_BYTE_SIZE,
	CH_AT_DECL_LINE,
	CH_AT_SIBLING,
	CH_KEPT_ATTRIBUTES,
	// Of these, only whether they are there.
	CH_AT_DECLARATION = CH_KEPT_ATTRIBUTES,
	CH_AT_CONST_VALUE,
	CH_AT_LOW_PC,
	CH_AT_RANGES,
	CH_AT_SIGNATURE,
	CH_AT_EXPORT_SYMBOLS,
	CH_READ_ATTRIBUTES,
};

enum {
	CH_COMMON_CODES = 1024
};

struct ch_die_reader {
	// The entry that was read last.
	uint32_t start, end; // in bytes from the unit's DIE
	int tag;             // 0 for the null entry that ends a list of children
	bool has_children;

	const struct ch_abbreviation *abbreviation;
	uint32_t present; // a bit for each attribute
	struct ch_value_place {
		uint32_t start, form;
	} values[CH_KEPT_ATTRIBUTES + 1]; // the last takes those that are not kept

	Dwarf_Die root;
	uint32_t size;
	struct ch_encoding encoding;
	const struct ch_abbreviation *common[CH_COMMON_CODES];
	struct ch_map rare; // the abbreviations with higher codes
	struct ch_arena arena;
};

// The size of a unit from its DIE on, up to 4 GiB; or 0 if it overruns its section. Unlike the
// rest, this is for one thread at a time.
uint32_t ch_die_reader_measure(Dwarf_Die *root);

// The first entry is the unit's own DIE.
struct ch_die_reader *ch_die_reader_create(const Dwarf_Die *root, uint32_t size);
void ch_die_reader_destroy(struct ch_die_reader *reader);
CH_DEFINE_AUTO(ch_die_reader)

// These are false at the end of the unit, and at damage.
bool ch_die_reader_next(struct ch_die_reader *reader);
// For an entry that has children. Of the entry, only `end` is valid afterwards, and lies past them.
bool ch_die_reader_skip_children(struct ch_die_reader *reader);

static inline bool ch_die_reader_has(const struct ch_die_reader *reader,
                                     enum ch_read_attribute which)
{
	return reader->present >> which & 1;
}

// These give a form of 0, NULL or 0 for none.
Dwarf_Attribute ch_die_reader_attribute(const struct ch_die_reader *reader,
                                        enum ch_read_attribute which);
const char *ch_die_reader_name(const struct ch_die_reader *reader);
uint64_t ch_die_reader_number(const struct ch_die_reader *reader, enum ch_read_attribute which);
