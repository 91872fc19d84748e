// The nodes of a large container come in no useful order, and nearly all that they hold was
// allocated beside them. So their elements are put off, and then scanned in the order of addresses.
// Where there are lanes, only they do so. They also keep here the leaks that they are to start at.
#pragma once

#include "src/engine/type/lane.h"

enum {
	CH_MOST_TAKEN = 96
};

// For the caller to free.
uint64_t *ch_deferred_bits_create(const struct ch_scanner *scanner);

// For the node that has been entered. False if its element is to be scanned now.
bool ch_defer_node(struct ch_scanner *scanner, struct ch_slot_place *container);

// Of each half of the bitmap.
static inline size_t ch_deferred_words(const struct ch_scanner *scanner)
{
	return scanner->graph->blocks->count / 64 + 1;
}

// Plain pointers come in a second round, when most of their targets are settled.
static inline uint64_t *ch_deferred_word(const struct ch_scanner *scanner,
                                         const struct ch_slot_place *container, ch_block node)
{
	const struct ch_type *value = container->slot->layout->element.value;
	const bool is_later = value && value->kind == CH_TYPE_POINTER;
	return &scanner->deferred.bits[is_later * ch_deferred_words(scanner) + node / 64];
}

__attribute__((always_inline)) static inline void
ch_prefetch_deferred(const struct ch_scanner *scanner, const struct ch_slot_place *container,
                     ch_block node)
{
	if (scanner->deferred.bits)
		__builtin_prefetch(ch_deferred_word(scanner, container, node));
}

// Takes the next few of the blocks that this lane has put off, and returns how many. Without lanes,
// it is NULL.
size_t ch_take_deferred(struct ch_scanner *scanner, struct ch_deferred *deferred,
                        const struct ch_lane *lane, ch_block *blocks);
// The same, and queues them.
void ch_resume_deferred(struct ch_scanner *scanner, struct ch_deferred *deferred,
                        const struct ch_lane *lane);
