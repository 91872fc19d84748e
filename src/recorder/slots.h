// The table from a block's address to the id of its stack. Nothing here locks.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Spares most blocks the table when few are recorded. An entry counts down from CH_VACANT for each
// recorded block that maps to it, and stays at 0 once there, which is also how it starts.
extern uint8_t ch_vacancy[UINT16_MAX + 1];

enum {
	CH_VACANT = UINT8_MAX
};

static inline uint8_t *ch_vacancy_of(uintptr_t block)
{
	return &ch_vacancy[(uint16_t)(block >> 8)];
}

static inline bool ch_slot_is_surely_empty(uintptr_t block)
{
	return __builtin_expect(__atomic_load_n(ch_vacancy_of(block), __ATOMIC_RELAXED) == CH_VACANT,
	                        1);
}

// Only the thread that holds the block may call these. Both accept a null block.
// Returns the block, so that a caller can end with it and leave no copy on the stack.
uintptr_t ch_slot_set(uintptr_t block, uint32_t value);
// Empties the slot, and returns what it held.
uint32_t ch_slot_take(uintptr_t block);

void ch_slots_start(bool is_sparse);
