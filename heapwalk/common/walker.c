#include "heapwalk/common/walker.h"

#include "base/parallel.h"

#include <elf.h>

struct counted {
	void (*task)(void *context, size_t index);
	void *context;
	struct ch_progress *progress;
};

static void run_counted(void *context, size_t index)
{
	const struct counted *counted = context;
	counted->task(counted->context, index);
	ch_progress_add(counted->progress, 1);
}

void ch_walk_in_parallel(const struct ch_walk *walk, size_t count,
                         void (*task)(void *context, size_t index), void *context)
{
	ch_progress_expect(walk->progress, count);
	ch_parallel_for(walk->jobs, count, run_counted,
	                &(struct counted){task, context, walk->progress});
}

bool ch_walk_may_be_binding(const struct ch_walk *walk, const struct ch_thread *thread)
{
	const struct ch_process *process = walk->process;
	const struct ch_module *loader = ch_process_module(process, ch_process_auxv(process, AT_BASE));
	return loader && !thread->is_in_system_call && ch_range_contains(loader->extent, thread->pc);
}
