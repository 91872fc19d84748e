#include "src/engine/type/dead_ends.h"

void ch_dead_end_add(struct ch_scanner *scanner, const struct ch_slot_place *place,
                     uint64_t address)
{
	ch_will_change_shared();
	if (!scanner->dead_ends.recent)
		scanner->dead_ends.recent = ch_alloc(CH_RECENT_DEAD_ENDS, sizeof(uint64_t));
	ch_map_add(&scanner->dead_ends.all, ch_dead_end_key(place, address));
}

void ch_dead_ends_forget(struct ch_dead_ends *dead_ends)
{
	ch_map_release(&dead_ends->all);
	free(CH_MOVE(dead_ends->recent));
}

// Lanes share the slots, which only ever repeat what the map says.
bool ch_dead_end_look_up(const struct ch_dead_ends *dead_ends, uint64_t key)
{
	if (!ch_map_get(&dead_ends->all, key).number)
		return false;
	__atomic_store_n(ch_dead_end_slot(dead_ends, key), key, __ATOMIC_RELAXED);
	return true;
}
