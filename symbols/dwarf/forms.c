#include "symbols/dwarf/forms.h"

#include <dwarf.h>

int ch_form_size(struct ch_encoding encoding, uint64_t form)
{
	switch (form) {
	case DW_FORM_flag_present:
	case DW_FORM_implicit_const:
		return 0;
	case DW_FORM_flag:
	case DW_FORM_data1:
	case DW_FORM_ref1:
	case DW_FORM_addrx1:
	case DW_FORM_strx1:
		return 1;
	case DW_FORM_data2:
	case DW_FORM_ref2:
	case DW_FORM_addrx2:
	case DW_FORM_strx2:
		return 2;
	case DW_FORM_addrx3:
	case DW_FORM_strx3:
		return 3;
	case DW_FORM_data4:
	case DW_FORM_ref4:
	case DW_FORM_ref_sup4:
	case DW_FORM_addrx4:
	case DW_FORM_strx4:
		return 4;
	case DW_FORM_data8:
	case DW_FORM_ref8:
	case DW_FORM_ref_sup8:
	case DW_FORM_ref_sig8:
		return 8;
	case DW_FORM_data16:
		return 16;
	case DW_FORM_addr:
		return encoding.address_size;
	case DW_FORM_ref_addr:
		return encoding.version == 2 ? encoding.address_size : encoding.offset_size;
	case DW_FORM_sec_offset:
	case DW_FORM_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_line_strp:
	case DW_FORM_GNU_ref_alt:
	case DW_FORM_GNU_strp_alt:
		return encoding.offset_size;
	default:
		return CH_FORM_VARIES;
	}
}

void ch_form_skip(struct ch_encoding encoding, uint64_t form, struct ch_cursor *in)
{
	switch (form) {
	case DW_FORM_string:
		ch_cursor_string(in);
		break;
	case DW_FORM_exprloc:
	case DW_FORM_block:
		ch_cursor_bytes(in, ch_cursor_uleb128(in));
		break;
	case DW_FORM_block1:
		ch_cursor_bytes(in, ch_cursor_uint(in, 1));
		break;
	case DW_FORM_block2:
		ch_cursor_bytes(in, ch_cursor_uint(in, 2));
		break;
	case DW_FORM_block4:
		ch_cursor_bytes(in, ch_cursor_uint(in, 4));
		break;
	case DW_FORM_sdata:
	case DW_FORM_udata:
	case DW_FORM_ref_udata:
	case DW_FORM_addrx:
	case DW_FORM_strx:
	case DW_FORM_loclistx:
	case DW_FORM_rnglistx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_GNU_str_index:
		ch_cursor_uleb128(in);
		break;
	default: {
		int size = ch_form_size(encoding, form);
		ch_cursor_bytes(in, size == CH_FORM_VARIES ? UINT64_MAX : (uint64_t)size);
	}
	}
}

uint64_t ch_form_number(struct ch_encoding encoding, uint64_t form, struct ch_cursor *in)
{
	switch (form) {
	case DW_FORM_data1:
	case DW_FORM_data2:
	case DW_FORM_data4:
	case DW_FORM_data8:
	case DW_FORM_ref1:
	case DW_FORM_ref2:
	case DW_FORM_ref4:
	case DW_FORM_ref8:
	case DW_FORM_sec_offset:
		return ch_cursor_uint(in, ch_form_size(encoding, form));
	case DW_FORM_sdata:
	case DW_FORM_udata:
	case DW_FORM_ref_udata:
		return ch_cursor_leb128(in, form == DW_FORM_sdata);
	default:
		ch_form_skip(encoding, form, in);
		return 0;
	}
}
