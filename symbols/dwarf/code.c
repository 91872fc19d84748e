// .debug_aranges is not used: clang does not write it, and a mixed program has only half of one.
#include "symbols/dwarf/code.h"

static void add_ranges(ch_spans *spans, Dwarf_Die *die, const void *item)
{
	Dwarf_Addr base, start, end;
	for (ptrdiff_t at = 0, next; (next = dwarf_ranges(die, at, &base, &start, &end)) > at;) {
		if (start > 1) // a linker moves the code that it discards to 0 or 1
			ch_spans_add(spans, start, end, item);
		at = next;
	}
}

static const struct ch_span *find_unit(struct ch_image *image, uint64_t address)
{
	if (!image->loaded.code) {
		image->loaded.code = true;
		ch_image_list_units(image);
		CH_FOR_EACH (unit, &image->units)
			add_ranges(&image->code, &(*unit)->skeleton, *unit);
		ch_spans_sort(&image->code);
	}
	return ch_spans_find(&image->code, address - image->bias);
}

static const struct ch_span *find_function(struct ch_unit *unit, uint64_t address)
{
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
	return ch_spans_find(&unit->functions, address - unit->image->bias);
}

struct ch_unit *ch_code_unit(struct ch_image *image, uint64_t address)
{
	const struct ch_span *span = find_unit(image, address);
	return span ? (struct ch_unit *)span->item : NULL;
}

bool ch_code_function(struct ch_image *image, uint64_t address, Dwarf_Die *ret)
{
	struct ch_unit *unit = ch_code_unit(image, address);
	const struct ch_span *span = unit ? find_function(unit, address) : NULL;
	if (span)
		*ret = ch_node_die(unit, span->item);
	return span;
}

size_t ch_code_functions_at(struct ch_image *image, uint64_t address, size_t most, Dwarf_Die *ret)
{
	size_t count = 0;
	for (const struct ch_span *range = find_unit(image, address); range && count < most;
	     range = ch_spans_twin(&image->code, range)) {
		struct ch_unit *unit = (struct ch_unit *)range->item;
		for (const struct ch_span *span = find_function(unit, address);
		     span && span->start == address - image->bias && count < most;
		     span = ch_spans_twin(&unit->functions, span))
			ret[count++] = ch_node_die(unit, span->item);
	}
	return count;
}
