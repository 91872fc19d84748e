// .debug_aranges is not used: clang does not write it, and a mixed program has only half of one.
#include "symbols/code.h"

static void add_ranges(ch_spans *spans, Dwarf_Die *die, const void *item)
{
	Dwarf_Addr base, start, end;
	for (ptrdiff_t at = 0, next; (next = dwarf_ranges(die, at, &base, &start, &end)) > at;) {
		if (start > 1) // a linker moves the code that it discards to 0 or 1
			ch_spans_add(spans, start, end, item);
		at = next;
	}
}

struct ch_unit *ch_code_unit(struct ch_image *image, uint64_t address)
{
	if (!image->loaded.code) {
		image->loaded.code = true;
		ch_image_list_units(image);
		CH_FOR_EACH (unit, &image->units)
			add_ranges(&image->code, &(*unit)->skeleton, *unit);
		ch_spans_sort(&image->code);
	}
	const struct ch_span *span = ch_spans_find(&image->code, address - image->bias);
	return span ? (struct ch_unit *)span->item : NULL;
}

bool ch_code_function(struct ch_image *image, uint64_t address, Dwarf_Die *ret, uint64_t *entry)
{
	struct ch_unit *unit = ch_code_unit(image, address);
	if (!unit)
		return false;
	if (!unit->loaded.functions) {
		unit->loaded.functions = true;
		ch_unit_outline(unit);
		CH_FOR_EACH (node, &unit->nodes) {
			Dwarf_Die die = ch_node_die(unit, node);
			if (node->has_code)
				add_ranges(&unit->functions, &die, node);
		}
		ch_spans_sort(&unit->functions);
	}
	const struct ch_span *span = ch_spans_find(&unit->functions, address - image->bias);
	if (!span)
		return false;
	*ret = ch_node_die(unit, span->item);
	*entry = span->start + image->bias;
	return true;
}
