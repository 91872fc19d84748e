// How many bytes a value of each form takes.
#pragma once

#include "symbols/dwarf/leb128.h"

struct ch_encoding {
	uint16_t version;
	uint8_t address_size, offset_size;
};

enum {
	CH_FORM_VARIES = -1
};

// CH_FORM_VARIES unless all values of the form have one size.
int ch_form_size(struct ch_encoding encoding, uint64_t form);
// An unknown form counts as an overrun.
void ch_form_skip(struct ch_encoding encoding, uint64_t form, struct ch_cursor *in);
// The same, but it returns a constant, an offset or a reference within the unit; otherwise 0.
uint64_t ch_form_number(struct ch_encoding encoding, uint64_t form, struct ch_cursor *in);
