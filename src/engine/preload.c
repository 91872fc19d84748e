#include "src/engine/preload.h"

#include "base/cgroup.h"
#include "base/parallel.h"

#include <sys/mman.h>
#include <unistd.h>

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#endif

enum {
	PAGE = 4096,
	SMALLEST_RUN = 1 << 20,
	MANY_HOLES = 64,
	PIECE = 32 << 20,
	SMALLEST_DUMP = 32 << 20
};

struct loading {
	CH_ARRAY(struct ch_run) pieces;
	struct ch_progress *progress;
};

// Half is left for the analysis itself, and for whatever else runs.
static bool fits_in_memory(uint64_t size)
{
	uint64_t limit = ch_cgroup_memory("");
	return size <= (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2 &&
	       (!limit || size <= limit / 2);
}

static bool advise(struct ch_run run, int advice)
{
	size_t before = (uintptr_t)run.bytes % sysconf(_SC_PAGESIZE);
	return madvise((void *)(run.bytes - before), run.size + before, advice) == 0;
}

static void load_piece(void *context, size_t index)
{
	const struct loading *loading = context;
	const struct ch_run *piece = &loading->pieces.items[index];
	// Linux has this from 5.14.
	if (!advise(*piece, MADV_POPULATE_READ)) {
		for (uint64_t at = 0; at < piece->size; at += PAGE)
			(void)*(const volatile uint8_t *)(piece->bytes + at);
	}
	ch_progress_add(loading->progress, piece->size);
}

void ch_preload(const struct ch_memory *memory, unsigned jobs, struct ch_progress *progress)
{
	struct loading loading = {.progress = progress};
	uint64_t total = 0;
	struct ch_range rest = {0, UINT64_MAX};
	for (struct ch_run run; ch_memory_next_run(memory, &rest, &run);) {
		// A fault would read all around it, and between thread stacks that is mostly holes.
		if (run.size < SMALLEST_RUN && memory->zeros.count >= MANY_HOLES)
			advise(run, MADV_WILLNEED);
		for (uint64_t at = 0; run.size >= SMALLEST_RUN && at < run.size; at += PIECE) {
			uint64_t size = CH_MIN(run.size - at, PIECE);
			CH_PUSH(&loading.pieces, (struct ch_run){run.address + at, size, run.bytes + at});
			total += size;
		}
	}
	if (total >= SMALLEST_DUMP && fits_in_memory(total)) {
		ch_progress_begin(progress, "reading", total);
		ch_parallel_for(jobs, loading.pieces.count, load_piece, &loading);
	}
	CH_ARRAY_RELEASE(&loading.pieces);
}
