// In a forked child, the registers of the parent's other threads are gone, and fork() has wiped
// their values of pthread keys. What those held was most likely allocated by the same thread. So
// there is no verdict on the unreached blocks of an arena that such a thread used and the child's
// own threads do not. Where there are no arenas, the same goes for a size class, but only one that
// the thread was busy with: classes are shared widely.
#include "src/engine/leaks/leaks.h"

#include "base/threads/musl_thread.h"
#include "base/threads/parent_threads.h"

enum {
	MOST_TLS_WORDS = 1 << 26 // that are read for all threads
};

enum {
	USED_BY_PARENT = 1,
	USED_BY_CHILD = 2,
	TORN = 4,
};

// Which threads have an arena's or a cache's address among their thread-locals.
struct users {
	const struct ch_process *process;
	struct ch_map known, by_address;
	uint64_t budget;
};

static void note_user(struct users *users, uint64_t thread_pointer, unsigned user)
{
	const struct ch_memory *memory = &users->process->memory;
	struct ch_range tls = ch_static_tls(users->process, thread_pointer);
	for (uint64_t at = tls.start, value; at < tls.end && users->budget; at += memory->word_size) {
		users->budget--;
		if (ch_memory_word(memory, at, &value) && value && ch_map_get(&users->known, value).number)
			ch_map_at(&users->by_address, value)->number |= user;
	}
}

// musl's malloc keeps nothing for a thread. But the frames of its last calls are still on its
// stack, with the addresses of the records that they worked on.
static void note_recent_classes(struct users *users, const struct ch_allocator *allocator,
                                const ch_descriptors *threads, struct ch_map *by_size)
{
	const struct ch_memory *memory = &users->process->memory;
	CH_AUTO_MAP sizes = {0}; // by record
	CH_FOR_EACH (run, &allocator->runs) {
		if (run->record && run->kind == CH_RUN_SLAB)
			ch_map_at(&sizes, run->record)->number = run->size;
	}
	CH_FOR_EACH (thread, threads) {
		struct ch_musl_thread of_musl;
		if (!ch_musl_thread_at(users->process, thread->address, &of_musl))
			continue;
		for (struct ch_run run; ch_memory_next_run(memory, &of_musl.stack, &run);) {
			for (uint64_t at = -run.address % 8; at + 8 <= run.size && users->budget; at += 8) {
				users->budget--;
				uint64_t value = ch_load(run.bytes + at, 8);
				uint64_t size = value ? ch_map_get(&sizes, value).number : 0;
				if (size)
					ch_map_at(by_size, size)->number |= USED_BY_PARENT;
			}
		}
	}
}

static void add_blocks_of_parent(const struct ch_unreached *unreached,
                                 const struct ch_allocator *allocator,
                                 const ch_descriptors *threads, ch_block_list *blocks)
{
	struct users users = {.process = unreached->process, .budget = MOST_TLS_WORDS};
	CH_FOR_EACH (arena, &allocator->arenas)
		ch_map_add(&users.known, arena->address);
	CH_FOR_EACH (use, &allocator->class_uses)
		ch_map_add(&users.known, use->cache);
	CH_FOR_EACH (thread, &users.process->threads)
		note_user(&users, thread->thread_pointer, USED_BY_CHILD);
	CH_FOR_EACH (thread, threads)
		note_user(&users, thread->thread_pointer, USED_BY_PARENT);

	CH_AUTO_MAP by_arena = {0};
	CH_AUTO_MAP by_size = {0};
	CH_FOR_EACH (arena, &allocator->arenas)
		ch_map_at(&by_arena, arena->number)->number |=
		    ch_map_get(&users.by_address, arena->address).number;
	CH_FOR_EACH (use, &allocator->class_uses) {
		uint64_t user = ch_map_get(&users.by_address, use->cache).number;
		ch_map_at(&by_size, use->size)->number |= use->is_heavy ? user : user & USED_BY_CHILD;
		ch_map_at(&by_size, use->size)->number |= use->is_torn ? TORN : 0;
	}
	if (ch_process_runs_on_musl(users.process))
		note_recent_classes(&users, allocator, threads, &by_size);
	CH_FOR_EACH (run, &allocator->runs) {
		uint64_t size_users = ch_map_get(&by_size, run->size).number;
		if (ch_map_get(&by_arena, run->arena).number == USED_BY_PARENT ||
		    size_users == USED_BY_PARENT || size_users & TORN)
			ch_add_ungrouped(unreached->grouper, run->extent, blocks);
	}
	ch_map_release(&users.known);
	ch_map_release(&users.by_address);
}

static size_t held_by_stacks(const struct ch_ownership *ownership)
{
	size_t count = 0;
	CH_FOR_EACH (class, &ownership->classes)
		count += class->position.node->origin.band == CH_BAND_PARENT_THREADS ? class->count : 0;
	return count;
}

void ch_excuse_parent_threads(const struct ch_unreached *unreached, const ch_descriptors *threads,
                              ch_warnings *warnings)
{
	size_t held = held_by_stacks(unreached->ownership), unjudged = 0;
	if (unreached->grouper) {
		ch_block_list blocks = {0};
		CH_FOR_EACH (allocator, &unreached->index->heap->allocators)
			add_blocks_of_parent(unreached, allocator, threads, &blocks);
		unjudged =
		    ch_group_apart(unreached->grouper, CH_PARENT_THREADS_LABEL, &blocks, CH_STATE_UNKNOWN);
		CH_ARRAY_RELEASE(&blocks);
	}
	ch_warn(warnings, CH_WARNING_FORKED_CHILD,
	        "this is the child of a fork, which left %zu thread%s behind. Their stacks hold %zu "
	        "block%s, and %zu more that they may have held get no leak verdict%s",
	        threads->count, threads->count == 1 ? "" : "s", held, held == 1 ? "" : "s", unjudged,
	        unreached->grouper && ch_ungrouped_count(unreached->grouper)
	            ? "; any other that only their registers or pthread keys held shows as leaked"
	            : "");
}
