// Whose the caches are. A child of fork() empties the arenas' rings of caches, so nothing leads to
// those of its parent's other threads, though the blocks in them stay free.
#include "base/threads/parent_threads.h"
#include "heapwalk/jemalloc/state.h"

// From 5.3, the block that holds a cache's stacks starts with this.
#define STACKS_MARKER 0x7a7a7a7a7a7a7a7a

static bool may_lack_a_cache(const struct ch_je *je)
{
	if (!je->format.is_5_3)
		return je->walk->process->threads.count == 1;
	CH_AUTO_MAP claimed = {0};
	CH_FOR_EACH (cache, &je->caches)
		ch_map_add(&claimed, cache->stacks);
	CH_FOR_EACH (extent, &je->extents) {
		uint64_t start = extent->start + extent->offset;
		if (extent->kind == CH_JE_LARGE && ch_je_word(je, start) == STACKS_MARKER &&
		    !ch_map_get(&claimed, start).number)
			return true;
	}
	return false;
}

static void find_thread_locals(const struct ch_process *process, ch_ranges *where,
                               ch_ranges *thread_locals)
{
	ch_descriptors threads = {0};
	ch_ranges_normalize(where);
	ch_find_parent_threads(process, where, &threads);
	CH_FOR_EACH (thread, &threads)
		CH_PUSH(thread_locals, ch_static_tls(process, thread->thread_pointer));
	ch_ranges_normalize(thread_locals);
	CH_ARRAY_RELEASE(&threads);
}

void ch_je_find_hidden_thread_locals(const struct ch_je *je, ch_ranges *thread_locals)
{
	if (!may_lack_a_cache(je))
		return;
	ch_ranges large = {0};
	CH_FOR_EACH (extent, &je->extents) {
		if (extent->kind == CH_JE_LARGE)
			ch_ranges_add(&large, extent->start, extent->end);
	}
	find_thread_locals(je->walk->process, &large, thread_locals);
	CH_ARRAY_RELEASE(&large);
}

bool ch_je_has_parent_threads(struct ch_je *je)
{
	if (je->has_sought_parents)
		return je->has_parent_threads;
	ch_ranges writable = {0}, thread_locals = {0};
	CH_FOR_EACH (segment, &je->memory->segments) {
		if (segment->access & CH_WRITE)
			ch_ranges_add(&writable, segment->start, segment->end);
	}
	find_thread_locals(je->walk->process, &writable, &thread_locals);
	je->has_sought_parents = true;
	je->has_parent_threads = thread_locals.count;
	CH_ARRAY_RELEASE(&writable);
	CH_ARRAY_RELEASE(&thread_locals);
	return je->has_parent_threads;
}

static void note_parents(struct ch_je *je)
{
	const struct ch_process *process = je->walk->process;
	uint64_t reach = ch_static_tls_size(process) + CH_DESCRIPTOR_SIZE;
	ch_ranges near = {0}, thread_locals = {0};
	CH_FOR_EACH (cache, &je->caches) {
		if (process->cpu->tls_below_thread_pointer)
			ch_ranges_add(&near, cache->link, cache->link + reach);
		else
			ch_ranges_add(&near, cache->link - reach, cache->link);
	}
	find_thread_locals(process, &near, &thread_locals);
	CH_FOR_EACH (cache, &je->caches)
		cache->is_parents = ch_ranges_contain(&thread_locals, cache->link);
	CH_ARRAY_RELEASE(&near);
	CH_ARRAY_RELEASE(&thread_locals);
}

// An arena and the records of its extents come from one chain of base blocks.
static void note_arenas(struct ch_je *je)
{
	CH_AUTO_MAP numbers = {0}; // from 1
	CH_FOR_EACH (extent, &je->extents) {
		const struct ch_je_base *base = ch_je_base_at(je, extent->record);
		if (base)
			ch_map_at(&numbers, base->oldest)->number = 1 + extent->arena;
	}
	CH_FOR_EACH (cache, &je->caches) {
		const struct ch_je_base *base = ch_je_base_at(je, cache->arena);
		uint64_t number = base ? ch_map_get(&numbers, base->oldest).number : 0;
		if (number)
			CH_PUSH(&je->walk->allocator.arenas, (struct ch_heap_arena){cache->arena, number - 1});
	}
}

void ch_je_note_threads(struct ch_je *je)
{
	note_parents(je);
	note_arenas(je);
}
