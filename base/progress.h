// How far long work has come. Workers write it, and whoever shows it reads it from another thread.
// Every function accepts NULL.
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

struct ch_progress {
	// Called on the thread that leads the work. The stage is a constant, or NULL between stages.
	void (*on_stage)(struct ch_progress *progress, const char *stage);
	_Atomic uint64_t done, total; // of the stage, in any unit; the total is 0 when it is not known
};

static inline void ch_progress_begin(struct ch_progress *progress, const char *stage,
                                     uint64_t total)
{
	if (!progress)
		return;
	progress->done = 0;
	progress->total = total;
	progress->on_stage(progress, stage);
}

static inline void ch_progress_end(struct ch_progress *progress)
{
	ch_progress_begin(progress, NULL, 0);
}

// Adds to the total of a stage that finds its work as it goes.
static inline void ch_progress_expect(struct ch_progress *progress, uint64_t more)
{
	if (progress)
		progress->total += more;
}

static inline void ch_progress_set(struct ch_progress *progress, uint64_t done)
{
	if (progress)
		atomic_store_explicit(&progress->done, done, memory_order_relaxed);
}

static inline void ch_progress_add(struct ch_progress *progress, uint64_t more)
{
	if (progress)
		atomic_fetch_add_explicit(&progress->done, more, memory_order_relaxed);
}
