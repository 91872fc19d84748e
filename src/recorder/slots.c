#include "src/recorder/slots.h"

#include "src/recorder/store.h"

#include <string.h>

uint8_t ch_vacancy[UINT16_MAX + 1];
static void *directories[CH_RECORDER_DIRECTORIES];

static inline uint32_t *find(uintptr_t block)
{
	struct ch_recorder_index index = ch_recorder_index_of(block);
	if (index.directory >= CH_RECORDER_DIRECTORIES)
		return NULL;
	void **directory = __atomic_load_n(&directories[index.directory], __ATOMIC_ACQUIRE);
	uint32_t *leaf = directory ? __atomic_load_n(&directory[index.leaf], __ATOMIC_ACQUIRE) : NULL;
	return leaf ? &leaf[index.slot] : NULL;
}

static inline void count(uintptr_t block, int change)
{
	uint8_t *entry = ch_vacancy_of(block), seen = __atomic_load_n(entry, __ATOMIC_RELAXED);
	while (seen && !__atomic_compare_exchange_n(entry, &seen, seen + change, true, __ATOMIC_RELAXED,
	                                            __ATOMIC_RELAXED))
		;
}

static inline uint32_t exchange(uintptr_t block, uint32_t *slot, uint32_t value)
{
	uint32_t old = *slot;
	if (old == value) // a store would make an untouched page resident
		return old;
	if (!old)
		count(block, -1);
	__atomic_store_n(slot, value, __ATOMIC_RELEASE);
	if (!value)
		count(block, 1);
	return old;
}

__attribute__((noinline)) static uintptr_t set_in_new_leaf(uintptr_t block, uint32_t value)
{
	struct ch_recorder_index index = ch_recorder_index_of(block);
	if (!block || index.directory >= CH_RECORDER_DIRECTORIES)
		return block;
	void **directory =
	    ch_store_mapping(&directories[index.directory], CH_RECORDER_LEAVES * sizeof(void *));
	uint32_t *leaf =
	    directory ? ch_store_mapping(&directory[index.leaf], CH_RECORDER_SLOTS * sizeof(*leaf))
	              : NULL;
	if (leaf)
		exchange(block, &leaf[index.slot], value);
	return block;
}

uintptr_t ch_slot_set(uintptr_t block, uint32_t value)
{
	uint32_t *slot = find(block);
	if (!slot)
		return value ? set_in_new_leaf(block, value) : block;
	if (block)
		exchange(block, slot, value);
	return block;
}

uint32_t ch_slot_take(uintptr_t block)
{
	uint32_t *slot = find(block);
	return slot ? exchange(block, slot, 0) : 0;
}

void ch_slots_start(bool is_sparse)
{
	ch_header.directories = (uintptr_t)directories;
	if (is_sparse)
		memset(ch_vacancy, CH_VACANT, sizeof(ch_vacancy));
}
