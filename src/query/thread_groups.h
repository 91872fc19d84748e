// The threads of a snapshot, grouped by equal stacks.
#pragma once

#include "base/model/snapshot.h"

struct ch_thread_group {
	const struct ch_snapshot_thread *first;
	CH_ARRAY(uint32_t) ids;
	bool has_faulted; // it took the signal or the exception, and so stands alone
};

struct ch_thread_groups {
	CH_ARRAY(struct ch_thread_group) list; // in the order of their first threads
};

// The snapshot must outlive the result.
struct ch_thread_groups *ch_thread_groups_create(const struct ch_snapshot *snapshot);

void ch_thread_groups_destroy(struct ch_thread_groups *groups);
CH_DEFINE_AUTO(ch_thread_groups)
