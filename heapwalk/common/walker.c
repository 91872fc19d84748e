#include "heapwalk/common/walker.h"

#include "base/parallel.h"
#include "base/text.h"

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

bool ch_module_is_named(const struct ch_module *module, const char *prefix)
{
	return prefix && module->path && ch_starts_with(ch_base_name(module->path), prefix);
}

const struct ch_module *ch_find_named_module(const struct ch_process *process, const char *prefix)
{
	CH_FOR_EACH (module, &process->modules)
		if (ch_module_is_named(module, prefix))
			return module;
	return NULL;
}
