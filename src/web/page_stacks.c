#include "src/web/page_stacks.h"

#include "src/query/folded_stack.h"
#include "src/query/thread_groups.h"
#include "src/render/json/info.h"
#include "src/render/json/json.h"

// A recursion with no fixed cycle does not fold, so only this many frames of each end are kept.
enum {
	END_FRAMES = 500
};

static json_t *json_run(const struct ch_snapshot *snapshot, const struct ch_snapshot_thread *thread,
                        const struct ch_frame_run *run)
{
	json_t *frames = json_array();
	for (size_t i = run->first; i < run->first + run->length; i++)
		json_array_append_new(frames, ch_json_frame(snapshot, &thread->frames.items[i]));
	return json_pack("{sI sI so}", "first", (json_int_t)run->first, "times", (json_int_t)run->times,
	                 "frames", frames);
}

static json_t *json_runs(const struct ch_snapshot *snapshot,
                         const struct ch_snapshot_thread *thread,
                         const struct ch_folded_stack *stack)
{
	size_t before = 0, total = 0;
	CH_FOR_EACH (run, &stack->runs)
		total += run->length;
	json_t *runs = json_array();
	CH_FOR_EACH (run, &stack->runs) {
		if (before < END_FRAMES || total - before <= END_FRAMES)
			json_array_append_new(runs, json_run(snapshot, thread, run));
		before += run->length;
	}
	return runs;
}

json_t *ch_page_stacks(const struct ch_snapshot *snapshot)
{
	CH_AUTO(ch_thread_groups) *groups = ch_thread_groups_create(snapshot);
	json_t *stacks = json_array();
	CH_FOR_EACH (group, &groups->list) {
		CH_AUTO(ch_folded_stack) *stack = ch_folded_stack_create(group->first);
		json_t *ids = json_array();
		CH_FOR_EACH (id, &group->ids)
			json_array_append_new(ids, ch_json_unless_zero(*id));
		json_array_append_new(stacks, json_pack("{so sb sb so}", "threads", ids, "faulted",
		                                        group->has_faulted, "cut", stack->is_cut, "runs",
		                                        json_runs(snapshot, group->first, stack)));
	}
	return stacks;
}
