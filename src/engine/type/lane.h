// A large heap is traced in lanes. Each has every 32nd stripe of the heap, and it alone reads and
// writes the entries of the blocks there. It mails any other pointer to the lane that has its
// target. A lane follows pointers as attempts (see base/attempt.h), with a copy of the scanner that
// leads, and leaves to that one whatever needs something new to be worked out.
//
// The number of lanes is fixed, and none sees another's work before the round is over. So the
// result is the same on any number of threads.
#pragma once

#include "base/attempt.h"
#include "src/engine/type/scanner.h"

enum {
// Under a sanitizer, lanes take even the small heaps of the tests.
#ifdef COREHEAP_SANITIZED
	CH_LANE_SCALE = 1,
	CH_STRIPE_SHIFT = 12,
#else
	CH_LANE_SCALE = 64,
	CH_STRIPE_SHIFT = 19,
#endif
	CH_MANY_POINTERS = 16 * CH_LANE_SCALE, // units that are worth a round
	CH_LANES = 32,
	CH_MAILBOXES = CH_LANES * CH_TURNS
};

// The units of pointers that are on their way to lanes.
struct ch_mail {
	struct ch_packed *units;
	uint8_t *boxes; // by unit: its lane and its turn
	size_t count, capacity;
	size_t places[CH_MAILBOXES]; // how many go in each box, and then where the next one goes
};

// See references.h.
struct ch_reference_room {
	struct {
		uint32_t first, count;
	} current, spare;
	uint32_t taken; // in this round
};

struct ch_lane {
	_Alignas(CH_CACHE_LINE) unsigned number;
	bool had_much_mail;             // in its last round
	const uint8_t *lanes_of_blocks; // for each 64 of them, by the stripe of the first

	// What its scanner keeps from round to round.
	ch_pointer_stack waiting[CH_TURNS];
	size_t next_sweep;
	struct ch_deferred deferred;
	struct ch_arena pass_arena;
	struct ch_reference_room reference_room;

	// The round in progress.
	size_t most_mail;
	size_t followed, reached;
	uint64_t in_place_bytes, ring_steps;
	struct ch_mail mail;
	struct ch_attempts attempts;
	CH_ARRAY(struct ch_pointer) given_up;
	ch_edges_list edges;
	ch_reference_numbers edge_references;
	ch_typed_values watched;
	size_t first_edge; // where its edges go in the graph's list
};

static inline unsigned ch_lane_at(uint64_t address)
{
	return (address >> CH_STRIPE_SHIFT) % CH_LANES;
}

static inline unsigned ch_lane_of(const struct ch_lane *lane, ch_block block)
{
	return lane->lanes_of_blocks[block / 64];
}

void ch_mail_grow(struct ch_mail *mail);

static inline void ch_mail_unit(struct ch_mail *mail, unsigned lane, enum ch_turn turn,
                                struct ch_packed unit)
{
	if (mail->count == mail->capacity)
		ch_mail_grow(mail);
	unsigned box = lane * CH_TURNS + turn;
	size_t at = mail->count++;
	mail->units[at] = unit;
	mail->places[box]++;
	mail->boxes[at] = box;
}
