#include "src/query/thread_groups.h"

static int compare_stacks(const struct ch_snapshot_thread *a, const struct ch_snapshot_thread *b)
{
	int order = CH_COMPARE(a->frames.count, b->frames.count);
	for (size_t i = 0; !order && i < a->frames.count; i++)
		order = CH_COMPARE(a->frames.items[i].pc, b->frames.items[i].pc);
	return order;
}

static int by_stack(const void *left, const void *right, void *context)
{
	const struct ch_snapshot_thread *threads = context;
	size_t a = *(const size_t *)left, b = *(const size_t *)right;
	int order = compare_stacks(&threads[a], &threads[b]);
	return order ? order : CH_COMPARE(a, b);
}

// Gives each thread the index of the next with the same stack, or 0. The caller frees the result.
static size_t *link_equal_stacks(const struct ch_snapshot *snapshot, size_t first)
{
	struct ch_snapshot_thread *threads = snapshot->threads.items;
	size_t count = snapshot->threads.count, *next = ch_alloc(count, sizeof(*next));
	CH_AUTO_FREE size_t *sorted = ch_alloc(count, sizeof(*sorted));
	for (size_t i = first; i < count; i++)
		sorted[i - first] = i;
	qsort_r(sorted, count - first, sizeof(*sorted), by_stack, threads);
	for (size_t i = 1; i < count - first; i++) {
		if (compare_stacks(&threads[sorted[i - 1]], &threads[sorted[i]]) == 0)
			next[sorted[i - 1]] = sorted[i];
	}
	return next;
}

struct ch_thread_groups *ch_thread_groups_create(const struct ch_snapshot *snapshot)
{
	const struct ch_snapshot_thread *threads = snapshot->threads.items;
	size_t count = snapshot->threads.count;
	bool has_fault = count && (snapshot->signal || snapshot->exception_code);
	CH_AUTO_FREE size_t *next = link_equal_stacks(snapshot, has_fault);
	CH_AUTO_FREE bool *is_grouped = ch_alloc(count, sizeof(*is_grouped));
	struct ch_thread_groups *groups = CH_NEW(struct ch_thread_groups);
	for (size_t i = 0; i < count; i++) {
		if (is_grouped[i])
			continue;
		struct ch_thread_group group = {.first = &threads[i], .has_faulted = !i && has_fault};
		CH_PUSH(&group.ids, threads[i].id);
		for (size_t other = next[i]; other; other = next[other]) {
			is_grouped[other] = true;
			CH_PUSH(&group.ids, threads[other].id);
		}
		CH_PUSH(&groups->list, group);
	}
	return groups;
}

void ch_thread_groups_destroy(struct ch_thread_groups *groups)
{
	if (!groups)
		return;
	CH_FOR_EACH (group, &groups->list)
		CH_ARRAY_RELEASE(&group->ids);
	CH_ARRAY_RELEASE(&groups->list);
	free(groups);
}
