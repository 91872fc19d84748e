// Pointers that are no members: those at an address that a description computes, and the elements
// of a chain that links them by a member inside each.
#include "src/engine/type/in_place.h"
#include "src/engine/type/scan.h"

static void follow(struct ch_scanner *scanner, struct ch_slot_place *place, uint64_t from,
                   uint64_t value)
{
	struct ch_slot_place *pointer = ch_case_place(scanner, place, 0);
	struct ch_view view = {from, (const uint8_t *)&value};
	(pointer->slot->kind == CH_SLOT_POINTER ? ch_scan_pointer : ch_scan_opaque)(scanner, pointer,
	                                                                            view);
}

// A ring that does not lead back to its head is found out by Brent's method.
static void scan_chain(struct ch_scanner *scanner, struct ch_slot_place *place, uint64_t head,
                       uint64_t hook)
{
	unsigned word = scanner->word;
	uint64_t link = head, mark = head;
	for (uint64_t steps = 1; ch_may_scan_again(scanner, word); steps++) {
		const uint8_t *bytes = ch_index_bytes(scanner->index, link, word);
		link = bytes ? ch_load(bytes, word) : 0;
		if (!link || link == head || link == mark)
			return;
		follow(scanner, place, head, link - hook);
		mark = steps & (steps - 1) ? mark : link;
	}
}

static void scan_pointers(struct ch_scanner *scanner, struct ch_slot_place *place, uint64_t address,
                          uint64_t count, unsigned width)
{
	const uint8_t *bytes =
	    count >> CH_ADDRESS_BITS ? NULL : ch_index_bytes(scanner->index, address, count * width);
	if (!bytes || (count > 1 && !ch_may_scan_again(scanner, count * width)))
		return;
	for (uint64_t at = 0; at < count * width; at += width)
		follow(scanner, place, address + at, ch_load(bytes + at, width));
}

void ch_scan_computed(struct ch_scanner *scanner, struct ch_slot_place *place, struct ch_view view)
{
	const struct ch_member_rule *rule = place->slot->rule;
	if (!view.address || (rule->condition && !ch_evaluate(rule->condition, view)))
		return;
	uint64_t at = ch_evaluate(rule->at, view);
	if (rule->kind == CH_MEMBER_CHAIN)
		scan_chain(scanner, place, view.address + (rule->offset - rule->object), at);
	else
		scan_pointers(scanner, place, at, rule->times ? ch_evaluate(rule->times, view) : 1,
		              rule->width);
}
