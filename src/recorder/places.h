// The return addresses that have been met, each with its module and the way to its caller.
#pragma once

#include "base/model/recorder_layout.h"
#include "src/recorder/step.h"

struct ch_place {
	struct ch_recorded_place recorded;
	uintptr_t key; // its address while its module is loaded, and 0 after
	struct ch_rule rule;
	uint32_t id;
	bool is_own; // in the recorder
	struct ch_place *next_in_bucket, *next_in_module;
};

extern struct ch_place *ch_places[1 << 15];

static inline struct ch_place **ch_place_bucket(uintptr_t pc)
{
	return &ch_places[(pc ^ pc >> 15) % (sizeof(ch_places) / sizeof(*ch_places))];
}

// NULL if it is new. Takes no lock.
static inline const struct ch_place *ch_place_find(uintptr_t pc)
{
	const struct ch_place *place = __atomic_load_n(ch_place_bucket(pc), __ATOMIC_ACQUIRE);
	while (place && __atomic_load_n(&place->key, __ATOMIC_ACQUIRE) != pc)
		place = place->next_in_bucket;
	return place;
}

// NULL without memory, and for code outside every module, such as a JIT compiler makes.
const struct ch_place *ch_place_add(struct ch_registers frame);
// The caller of a frame whose rule is CH_RULE_OTHER. Its pc is 0 if there is none.
struct ch_registers ch_place_step(struct ch_registers frame);
// To be called when a block that has CH_RECORDER_WATCHED is freed.
void ch_places_unload(uintptr_t link_map);
