#include "base/model/heap.h"

void ch_findings_add(ch_findings *findings, struct ch_finding finding)
{
	if (findings->count < CH_MOST_FINDINGS)
		CH_PUSH(findings, finding);
}

void ch_allocator_release(struct ch_allocator *allocator)
{
	CH_ARRAY_RELEASE(&allocator->managed);
	CH_ARRAY_RELEASE(&allocator->rounding);
	CH_ARRAY_RELEASE(&allocator->runs);
	CH_ARRAY_RELEASE(&allocator->arenas);
	CH_ARRAY_RELEASE(&allocator->class_uses);
	CH_ARRAY_RELEASE(&allocator->in_transit);
}

void ch_heap_destroy(struct ch_heap *heap)
{
	if (!heap)
		return;
	ch_blocks_release(&heap->live);
	ch_blocks_release(&heap->free);
	CH_FOR_EACH (allocator, &heap->allocators)
		ch_allocator_release(allocator);
	CH_ARRAY_RELEASE(&heap->allocators);
	ch_warnings_release(&heap->warnings);
	CH_ARRAY_RELEASE(&heap->findings);
	free(heap->abort_message);
	ch_arena_release(&heap->arena);
	free(heap);
}
