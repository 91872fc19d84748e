// The pointers that wait to be followed. They are taken last in, first out, which keeps them few,
// and in batches, so that their look-ups overlap.
#pragma once

#include "src/engine/type/lane.h"
#include "src/engine/type/places.h"
#include "src/engine/type/references.h"

// A waiting pointer is one unit of two words, on top of a second unit if it has more to say. Its
// way and flags lie above the 48 bits of its address.
enum {
	CH_ADDRESS_BITS = 48,
	CH_HAS_SECOND_UNIT = 128, // beside the way, as is the next
	CH_IS_SENT_BY_BLOCK = 64,
	CH_NEARBY = 64 << 10
};

// What each way does. The hit is where the pointer's address lies, which may be in no block.
typedef void ch_reach(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                      const struct ch_hit *hit);

ch_reach ch_reach_text, ch_reach_buffer, ch_reach_node, ch_reach_buckets, ch_reach_segment;
ch_reach ch_reach_map, ch_reach_polymorphic, ch_reach_stored, ch_reach_more_elements;
ch_reach ch_reach_more_buckets, ch_reach_more_array, ch_reach_more_words;
ch_reach ch_reach_typed, ch_reach_typed_late, ch_reach_untyped, ch_reach_stripped, ch_reach_part;
ch_reach ch_reach_target, ch_reach_union, ch_reach_polled, ch_reach_deferred;
ch_reach ch_reach_known_leak, ch_reach_any_leak;

// The same without the block's size, for a plain pointer into an object that it cannot take. False
// if it is not known to be one.
bool ch_reach_firm_object(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                          ch_block block, uint32_t offset);

void ch_worklist_grow(ch_pointer_stack *stack);

// Returns how many units it takes.
__attribute__((always_inline)) static inline size_t ch_pack(struct ch_pointer pointer,
                                                            struct ch_packed *units)
{
	uint64_t way = pointer.way;
	size_t count = 0;
	if (pointer.used | pointer.spare | pointer.reference) {
		units[count++] =
		    (struct ch_packed){pointer.used, ch_key_pair(pointer.spare, pointer.reference)};
		way |= CH_HAS_SECOND_UNIT;
	}
	units[count++] = (struct ch_packed){pointer.address | ((uint64_t)pointer.flags << 8 | way)
	                                                          << CH_ADDRESS_BITS,
	                                    ch_key_pair(pointer.place->id, pointer.source)};
	return count;
}

// Puts back a pointer, with its reference.
__attribute__((always_inline)) static inline void
ch_worklist_put(struct ch_scanner *scanner, enum ch_turn turn, struct ch_pointer pointer)
{
	ch_pointer_stack *stack = &scanner->waiting[turn];
	if (stack->count + 2 > stack->capacity)
		ch_worklist_grow(stack);
	size_t count = stack->count;
	stack->count = count + ch_pack(pointer, stack->items + count);
}

// Takes the pointer that was put last.
__attribute__((always_inline)) static inline struct ch_pointer
ch_worklist_pop(const struct ch_scanner *scanner, ch_pointer_stack *stack)
{
	struct ch_packed unit = stack->items[--stack->count], more = {0};
	uint8_t way = unit.first >> CH_ADDRESS_BITS;
	if (way & CH_HAS_SECOND_UNIT)
		more = stack->items[--stack->count];
	return (struct ch_pointer){.address = unit.first % (UINT64_C(1) << CH_ADDRESS_BITS),
	                           .used = more.first,
	                           .place = scanner->places.items[unit.second >> 32],
	                           .source = unit.second,
	                           .spare = more.second >> 32,
	                           .reference = more.second,
	                           .way = way % CH_IS_SENT_BY_BLOCK,
	                           .flags = unit.first >> (CH_ADDRESS_BITS + 8)};
}

// Mails the pointer that was put last to the lane of its address.
__attribute__((always_inline)) static inline void
ch_worklist_mail(ch_pointer_stack *stack, struct ch_mail *mail, enum ch_turn turn)
{
	struct ch_packed unit = stack->items[--stack->count];
	if (unit.first >> CH_ADDRESS_BITS & CH_HAS_SECOND_UNIT)
		ch_mail_unit(mail, ch_lane_at(unit.first), turn, stack->items[--stack->count]);
	ch_mail_unit(mail, ch_lane_at(unit.first), turn, unit);
}

// Whether the scanner may change the block's entry, though no pointer of its batch leads there.
static inline bool ch_may_change_entry(struct ch_scanner *scanner, ch_block block)
{
	const struct ch_lane *lane = scanner->lane;
	if (!lane || block == CH_NO_BLOCK)
		return true;
	if (ch_lane_of(lane, block) != lane->number)
		return false;
	ch_will_change_own(&scanner->graph->entries[block]);
	return true;
}

// Queues a pointer that lies at the address `from` in what is being scanned. It is inlined so that
// the pointer stays in registers.
__attribute__((always_inline)) static inline void
ch_follow(struct ch_scanner *scanner, enum ch_turn turn, uint64_t from, struct ch_pointer pointer)
{
	if (pointer.address >> CH_ADDRESS_BITS)
		return;
	ch_place_open(scanner, pointer.place);
	pointer.source = scanner->source.vertex;
	pointer.flags |= scanner->source.flags;
	if (scanner->graph->has_references)
		pointer.reference = ch_reference_add(scanner, from);
	// Text leads no further, and beside its holder there is nothing to fetch ahead. A variable's
	// pointers all wait, for moved.c to see.
	if (pointer.way == CH_WAY_TEXT && pointer.address - from + CH_NEARBY < 2 * CH_NEARBY &&
	    scanner->source.block != CH_NO_BLOCK) {
		struct ch_hit hit = ch_index_find(scanner->index, pointer.address);
		if (ch_may_change_entry(scanner, hit.block)) {
			ch_reach_text(scanner, &pointer, &hit);
			return;
		}
	}
	ch_worklist_put(scanner, turn, pointer);
}

// Follows pointers until none waits whose turn is this one or earlier.
void ch_worklist_run(struct ch_scanner *scanner, enum ch_turn last);
// The same on this scanner alone. It stops early once it has followed the `most` pointers in all.
// A lane also stops when its round is over, and the leader after the `fewest` if many wait.
void ch_worklist_follow(struct ch_scanner *scanner, enum ch_turn last, size_t fewest, size_t most);
// Follows one pointer at once.
void ch_reach_now(struct ch_scanner *scanner, const struct ch_pointer *pointer);
