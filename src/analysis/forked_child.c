// The stacks and thread-locals of the parent's other threads are still there, and are roots. Their
// stack pointers are not known, so the whole of each stack counts, after every other root.
//
// Their registers are gone, and fork() has wiped their values of pthread keys. What those held was
// most likely allocated by the same thread. So there is no verdict on the unreached blocks of an
// arena that such a thread used and the child's own threads do not. Where there are no arenas, the
// same goes for a size class, but only one that the thread was busy with: classes are shared
// widely.
#include "src/analysis/forked_child.h"

#include "base/parent_threads.h"
#include "src/analysis/rescue.h"
#include "src/analysis/trace/agenda.h"
#include "src/analysis/trace/scan.h"
#include "src/analysis/unreached.h"

static const char label[] = "(parent's threads)";

enum {
	MOST_TLS_WORDS = 1 << 26 // that are read for all threads
};

// A descriptor lies at the end of what was asked for, which a size class exceeds by under a
// quarter.
static void find_threads(const struct ch_tracer *tracer, const struct ch_roots *roots,
                         ch_descriptors *threads)
{
	const struct ch_blocks *blocks = tracer->index->blocks;
	ch_ranges ends = {0};
	for (ch_block block = 0; block < blocks->count; block++) {
		uint64_t size = ch_blocks_size(blocks, block), end = blocks->address[block] + size;
		if (size >= CH_SMALLEST_STACK)
			ch_ranges_add(&ends, end - size / 4 - CH_DESCRIPTOR_SIZE, end);
	}
	ch_find_parent_threads(tracer->typer.process, &roots->memory, threads);
	ch_find_parent_threads(tracer->typer.process, &ends, threads);
	CH_ARRAY_RELEASE(&ends);
}

static void trace_stacks(struct ch_tracer *tracer, const ch_descriptors *threads)
{
	ch_ranges stacks = {0};
	CH_FOR_EACH (thread, threads) {
		struct ch_range stack;
		if (ch_descriptor_stack(tracer->typer.process, thread->address, &stack))
			CH_PUSH(&stacks, stack);
	}
	ch_ranges_normalize(&stacks);
	struct ch_owner owner = {.kind = CH_OWNER_GROUP,
	                         .label = ch_names_add(tracer->owners.names, label)};
	struct ch_node *node =
	    ch_owners_add(&tracer->owners, NULL, owner, (struct ch_origin){.band = CH_BAND_MAPPING});
	tracer->source = (struct ch_source){.block = CH_NO_BLOCK};
	// A stack from malloc is held by its own descriptor.
	CH_FOR_EACH (stack, &stacks)
		ch_scan_range(tracer, ch_word_site(tracer, node), stack->start, stack->end);
	ch_agenda_run(tracer);
	CH_ARRAY_RELEASE(&stacks);
}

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

static void add_blocks_of_parent(const struct ch_tracer *tracer,
                                 const struct ch_allocator *allocator,
                                 const ch_descriptors *threads, ch_block_list *blocks)
{
	struct users users = {.process = tracer->typer.process, .budget = MOST_TLS_WORDS};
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
	CH_FOR_EACH (run, &allocator->runs) {
		uint64_t size_users = ch_map_get(&by_size, run->size).number;
		if (ch_map_get(&by_arena, run->arena).number == USED_BY_PARENT ||
		    size_users == USED_BY_PARENT || size_users & TORN)
			ch_add_unreached(tracer, run->extent, blocks);
	}
	ch_map_release(&users.known);
	ch_map_release(&users.by_address);
}

void ch_claim_for_parent_threads(struct ch_tracer *tracer, const struct ch_roots *roots,
                                 ch_warnings *warnings)
{
	size_t before = tracer->claimed, count = tracer->index->blocks->count;
	ch_descriptors threads = {0};
	if (before < count)
		find_threads(tracer, roots, &threads);
	if (!threads.count)
		return;
	trace_stacks(tracer, &threads);
	if (tracer->claimed > before)
		ch_rescue(tracer, roots);
	size_t held = tracer->claimed - before;

	ch_block_list blocks = {0};
	CH_FOR_EACH (allocator, &tracer->index->heap->allocators)
		add_blocks_of_parent(tracer, allocator, &threads, &blocks);
	size_t unjudged = ch_claim_without_verdict(tracer, label, &blocks);
	ch_warn(warnings, CH_WARNING_FORKED_CHILD,
	        "this is the child of a fork, which left %zu thread%s behind. Their stacks hold %zu "
	        "block%s, and %zu more that they may have held get no leak verdict%s",
	        threads.count, threads.count == 1 ? "" : "s", held, held == 1 ? "" : "s", unjudged,
	        tracer->claimed < count
	            ? "; any other that only their registers or pthread keys held shows as leaked"
	            : "");
	CH_ARRAY_RELEASE(&blocks);
	CH_ARRAY_RELEASE(&threads);
}
