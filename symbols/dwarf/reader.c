// For every question about a DIE, libdw takes a lock to find its abbreviation and then decodes that
// again. Here an abbreviation is decoded once, into steps that pass over runs of attributes at
// once.
#include "symbols/dwarf/reader.h"

#include <dwarf.h>

enum {
	MAX_ATTRIBUTES = 256,
	NOT_KEPT = CH_KEPT_ATTRIBUTES,
};

static const unsigned attribute_codes[CH_READ_ATTRIBUTES] = {
    [CH_AT_NAME] = DW_AT_name,
    [CH_AT_LOCATION] = DW_AT_location,
    [CH_AT_BYTE_SIZE] = DW_AT_byte_size,
    [CH_AT_DECL_LINE] = DW_AT_decl_line,
    [CH_AT_SIBLING] = DW_AT_sibling,
    [CH_AT_DECLARATION] = DW_AT_declaration,
    [CH_AT_CONST_VALUE] = DW_AT_const_value,
    [CH_AT_LOW_PC] = DW_AT_low_pc,
    [CH_AT_RANGES] = DW_AT_ranges,
    [CH_AT_SIGNATURE] = DW_AT_signature,
    [CH_AT_EXPORT_SYMBOLS] = DW_AT_export_symbols,
};

// An attribute that is kept, or whose size varies.
struct step {
	uint32_t form;
	uint16_t skipped; // the bytes between it and the last such
	uint8_t slot;
	bool varies;
};

struct ch_abbreviation {
	int tag;
	bool has_children;
	uint16_t step_count, tail; // the bytes after the last step
	uint32_t present;
	const struct step *steps;
	uint64_t implicit[CH_KEPT_ATTRIBUTES]; // the values of DW_FORM_implicit_const
};

uint32_t ch_die_reader_measure(Dwarf_Die *root)
{
	uint64_t header = dwarf_cuoffset(root);
	const uint8_t *start = (const uint8_t *)root->addr - header;
	uint64_t length = ch_load(start, 4);
	uint64_t total = length == DWARF3_LENGTH_64_BIT ? ch_load(start + 4, 8) + 12 : length + 4;
	if (total <= header)
		return 0;
	uint32_t size = CH_MIN(total - header, UINT32_MAX);
	Dwarf_Die last;
	void *last_byte = (char *)root->addr + size - 1;
	bool fits =
	    dwarf_die_addr_die(dwarf_cu_getdwarf(root->cu), last_byte, &last) && last.cu == root->cu;
	return fits ? size : 0;
}

struct ch_die_reader *ch_die_reader_create(const Dwarf_Die *root, uint32_t size)
{
	struct ch_die_reader *reader = CH_NEW(struct ch_die_reader);
	struct ch_encoding *encoding = &reader->encoding;
	if (dwarf_cu_die(root->cu, &reader->root, &encoding->version, NULL, &encoding->address_size,
	                 &encoding->offset_size, NULL, NULL))
		reader->size = size;
	reader->root = *root;
	return reader;
}

void ch_die_reader_destroy(struct ch_die_reader *reader)
{
	if (!reader)
		return;
	ch_map_release(&reader->rare);
	ch_arena_release(&reader->arena);
	free(reader);
}

static struct ch_cursor cursor_at(const struct ch_die_reader *reader, uint32_t offset)
{
	return ch_cursor_over((const uint8_t *)reader->root.addr + offset, reader->size - offset);
}

// Where the attribute's value is kept. Of two with one code, the first counts.
static unsigned note_attribute(struct ch_abbreviation *abbreviation, unsigned code)
{
	for (unsigned i = 0; i < CH_READ_ATTRIBUTES; i++) {
		if (attribute_codes[i] == code && !(abbreviation->present >> i & 1)) {
			abbreviation->present |= 1U << i;
			return CH_MIN(i, NOT_KEPT);
		}
	}
	return NOT_KEPT;
}

// Of the current entry; or NULL.
static const struct ch_abbreviation *decode_abbreviation(struct ch_die_reader *reader)
{
	Dwarf_Die die = {.addr = (char *)reader->root.addr + reader->start, .cu = reader->root.cu};
	struct ch_abbreviation found = {.tag = dwarf_tag(&die)};
	if (found.tag <= 0)
		return NULL;
	found.has_children = dwarf_haschildren(&die) > 0;
	struct step steps[MAX_ATTRIBUTES];
	unsigned code, form;
	Dwarf_Sword value = 0;
	for (size_t i = 0; dwarf_getabbrevattr_data(die.abbrev, i, &code, &form, &value, NULL) == 0;
	     i++) {
		if (i == MAX_ATTRIBUTES)
			return NULL;
		unsigned slot = note_attribute(&found, code);
		int size = ch_form_size(reader->encoding, form);
		if (slot != NOT_KEPT)
			found.implicit[slot] = value;
		if (slot != NOT_KEPT || size == CH_FORM_VARIES) {
			steps[found.step_count++] =
			    (struct step){form, found.tail, slot, size == CH_FORM_VARIES};
			found.tail = 0;
		}
		found.tail += CH_MAX(size, 0);
	}
	found.steps = ch_arena_copy(&reader->arena, steps, found.step_count, sizeof(*steps));
	return ch_arena_copy(&reader->arena, &found, 1, sizeof(found));
}

static const struct ch_abbreviation *abbreviation_of(struct ch_die_reader *reader, uint64_t code)
{
	if (code < CH_COMMON_CODES) {
		if (!reader->common[code])
			reader->common[code] = decode_abbreviation(reader);
		return reader->common[code];
	}
	const struct ch_abbreviation *known = ch_map_get(&reader->rare, code).constant;
	if (!known && (known = decode_abbreviation(reader)))
		ch_map_at(&reader->rare, code)->constant = known;
	return known;
}

// Returns where the value ends. That is past the unit if it is damaged.
static uint64_t skip_value(struct ch_die_reader *reader, struct step step, uint64_t start)
{
	if (start > reader->size)
		return start;
	struct ch_cursor in = cursor_at(reader, start);
	uint64_t form = step.form == DW_FORM_indirect ? ch_cursor_uleb128(&in) : step.form;
	reader->values[step.slot] = (struct ch_value_place){reader->size - in.left, form};
	ch_form_skip(reader->encoding, form, &in);
	return (uint64_t)reader->size - in.left + in.overrun;
}

// Each DIE's place depends on the one before, so the common path keeps it in a register, and checks
// it against the unit's size only before a byte is read.
bool ch_die_reader_next(struct ch_die_reader *reader)
{
	static const struct ch_abbreviation null_entry;
	uint64_t at = reader->start = reader->end;
	if (at >= reader->size)
		return false;
	uint64_t code = ((const uint8_t *)reader->root.addr)[at++];
	if (code & 0x80) {
		struct ch_cursor in = cursor_at(reader, reader->start);
		code = ch_cursor_uleb128(&in);
		if (in.overrun)
			return false;
		at = reader->size - in.left;
	}
	const struct ch_abbreviation *abbreviation = code ? abbreviation_of(reader, code) : &null_entry;
	if (!abbreviation)
		return false;
	for (size_t i = 0; i < abbreviation->step_count; i++) {
		struct step step = abbreviation->steps[i];
		at += step.skipped;
		if (step.varies)
			at = skip_value(reader, step, at);
		else
			reader->values[step.slot] = (struct ch_value_place){at, step.form};
	}
	at += abbreviation->tail;
	reader->end = CH_MIN(at, reader->size);
	reader->abbreviation = abbreviation;
	reader->tag = abbreviation->tag;
	reader->has_children = abbreviation->has_children;
	reader->present = abbreviation->present;
	return at <= reader->size;
}

bool ch_die_reader_skip_children(struct ch_die_reader *reader)
{
	uint64_t sibling = ch_die_reader_number(reader, CH_AT_SIBLING);
	if (sibling) {
		sibling -= dwarf_cuoffset(&reader->root);
		if (sibling < reader->end || sibling > reader->size)
			return false;
		reader->end = sibling;
		return true;
	}
	for (uint64_t depth = 1; depth; depth += reader->has_children - !reader->tag) {
		if (!ch_die_reader_next(reader))
			return false;
	}
	return true;
}

Dwarf_Attribute ch_die_reader_attribute(const struct ch_die_reader *reader,
                                        enum ch_read_attribute which)
{
	if (!ch_die_reader_has(reader, which))
		return (Dwarf_Attribute){0};
	return (Dwarf_Attribute){attribute_codes[which], reader->values[which].form,
	                         (uint8_t *)reader->root.addr + reader->values[which].start,
	                         reader->root.cu};
}

const char *ch_die_reader_name(const struct ch_die_reader *reader)
{
	Dwarf_Attribute name = ch_die_reader_attribute(reader, CH_AT_NAME);
	return name.form ? dwarf_formstring(&name) : NULL;
}

uint64_t ch_die_reader_number(const struct ch_die_reader *reader, enum ch_read_attribute which)
{
	if (!ch_die_reader_has(reader, which))
		return 0;
	if (reader->values[which].form == DW_FORM_implicit_const)
		return reader->abbreviation->implicit[which];
	struct ch_cursor in = cursor_at(reader, reader->values[which].start);
	return ch_form_number(reader->encoding, reader->values[which].form, &in);
}
