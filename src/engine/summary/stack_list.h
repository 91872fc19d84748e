// The stacks of a process, each with what became of its thread.
#pragma once

#include "base/model/pools.h"
#include "symbols/symbols.h"

enum ch_stack_use {
	CH_STACK_MAIN,
	CH_STACK_RUNNING,
	CH_STACK_UNJOINED, // its thread ended, and nothing joined or detached it
	CH_STACK_SPARE,    // libc is done with its thread, and keeps it for another
	CH_STACK_USE_COUNT,
};

struct ch_listed_stack {
	struct ch_range range;
	enum ch_stack_use use;
	uint64_t handle; // the pthread_t of an unjoined thread; otherwise 0
};

struct ch_stack_list {
	CH_ARRAY(struct ch_listed_stack) stacks; // by address, and disjoint
	uint64_t in_use;                         // above the stack pointers; 0 when not known
};

// `managed` is the allocators' memory, normalized.
void ch_stack_list_find(const struct ch_process *process, struct ch_symbols *symbols,
                        const ch_ranges *managed, const struct ch_pools *pools,
                        struct ch_stack_list *ret);
// The first stack that ends after the address, or NULL.
const struct ch_listed_stack *ch_stack_list_after(const struct ch_stack_list *list,
                                                  uint64_t address);
