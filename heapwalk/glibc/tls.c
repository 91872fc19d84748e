// libc's thread-locals lie at one offset from every thread pointer. Where the dump leaves those
// out, x86's thread control blocks give themselves away: each holds its own address twice.
#include "heapwalk/glibc/tls.h"

#include "base/threads/parent_threads.h"

enum {
	CONTROL_BLOCK_ALIGNMENT = 16,
	STACK_TOP = 16 << 10, // holds the control block
	LEAST_REACH = 256,
	BLIND_REACH = 4096, // for thread-locals whose size the dump does not tell
	NEAR_WORDS = 4,
	MOST_STEPS = 1 << 24
};

static void search_for_control_blocks(const struct ch_glibc *glibc, struct ch_range range,
                                      ch_glibc_words *pointers)
{
	struct ch_glibc_scan scan = {.rest = range, .stride = CONTROL_BLOCK_ALIGNMENT};
	while (ch_glibc_scan_next(glibc, &scan)) {
		if (scan.word == scan.address &&
		    ch_glibc_word(glibc, scan.address + glibc->layout.header) == scan.address &&
		    ch_glibc_word(glibc, scan.address + glibc->layout.word) != scan.address)
			CH_PUSH(pointers, scan.address);
	}
}

static void find_thread_pointers(const struct ch_glibc *glibc, ch_glibc_words *pointers)
{
	CH_FOR_EACH (thread, &glibc->process->threads) {
		if (thread->thread_pointer)
			CH_PUSH(pointers, thread->thread_pointer);
	}
	if (!glibc->process->cpu->tls_below_thread_pointer)
		return;
	bool has_all = pointers->count && pointers->count == glibc->process->threads.count;
	CH_FOR_EACH (segment, &glibc->memory->segments) {
		uint64_t size = segment->end - segment->start;
		struct ch_range rest = {segment->end - (has_all ? CH_MIN(size, STACK_TOP) : size),
		                        segment->end};
		for (struct ch_range gap;
		     segment->access & CH_WRITE && ch_ranges_next_gap(&glibc->claimed, &rest, &gap);)
			search_for_control_blocks(glibc, gap, pointers);
	}
}

static uint64_t static_tls_reach(const struct ch_process *process)
{
	// The stack begins not far beyond, and a thread that is ending keeps its tcache there.
	uint64_t reach = 0, margin = LEAST_REACH;
	CH_FOR_EACH (module, &process->modules) {
		reach += CH_MIN(module->tls_size, UINT32_MAX) + CH_MIN(module->tls_align, UINT16_MAX);
		margin = module->has_headers ? margin : BLIND_REACH;
	}
	return reach + (reach ? margin : BLIND_REACH);
}

// Higher for a slot that is closer to a pointer to an arena; 0 if none is near.
static unsigned nearness_to_arena(const struct ch_glibc *glibc, uint64_t slot, uint64_t *steps)
{
	*steps += glibc->arenas.count;
	for (unsigned distance = 1; distance <= NEAR_WORDS; distance++) {
		uint64_t before = ch_glibc_word(glibc, slot - distance * glibc->layout.word);
		uint64_t after = ch_glibc_word(glibc, slot + distance * glibc->layout.word);
		CH_FOR_EACH (arena, &glibc->arenas) {
			if (arena->address && (before == arena->address || after == arena->address))
				return 1 + NEAR_WORDS - distance;
		}
	}
	return 0;
}

static int ascending(const void *left, const void *right)
{
	return CH_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

// Where a thread's static TLS may lie. It stops short of the neighbouring thread's.
static struct ch_range static_tls(const struct ch_glibc *glibc, const ch_glibc_words *pointers,
                                  size_t index, uint64_t reach)
{
	uint64_t pointer = pointers->items[index];
	if (glibc->process->cpu->tls_below_thread_pointer) {
		uint64_t room = pointer - (index ? pointers->items[index - 1] : 0);
		return (struct ch_range){pointer - CH_MIN(reach, room), pointer};
	}
	uint64_t room =
	    (index + 1 < pointers->count ? pointers->items[index + 1] : UINT64_MAX) - pointer;
	return (struct ch_range){pointer, pointer + CH_MIN(reach, room)};
}

bool ch_glibc_read_thread_local(const struct ch_glibc *glibc, ch_glibc_rate *rate, void *context,
                                ch_glibc_words *values, ch_glibc_words *parents)
{
	ch_glibc_words pointers = {0};
	find_thread_pointers(glibc, &pointers);
	CH_SORT(&pointers, ascending);
	struct ch_map votes = {0};
	uint64_t reach = static_tls_reach(glibc->process), steps = 0, best = 0;
	int64_t best_offset = 0;
	for (size_t i = 0; i < pointers.count; i++) {
		struct ch_glibc_scan scan = {.rest = static_tls(glibc, &pointers, i, reach),
		                             .stride = glibc->layout.word};
		while (steps++ < MOST_STEPS && ch_glibc_scan_next(glibc, &scan)) {
			unsigned rating = scan.word ? rate(context, scan.word) : 0;
			if (rating == 1)
				rating = nearness_to_arena(glibc, scan.address, &steps);
			if (!rating)
				continue;
			int64_t offset = scan.address - pointers.items[i];
			uint64_t sum = ch_map_at(&votes, offset)->number += rating;
			// The reach may run into the stack, whose old frames can hold the same value.
			if (sum > best || (sum == best && llabs(offset) < llabs(best_offset))) {
				best = sum;
				best_offset = offset;
			}
		}
	}
	CH_AUTO_MAP running = {0};
	bool knows_all = ch_collect_thread_pointers(glibc->process, &running);
	for (size_t i = 0; best && i < pointers.count; i++) {
		bool is_parents = knows_all && !ch_map_get(&running, pointers.items[i]).number;
		ch_glibc_words *list = is_parents ? parents : values;
		CH_PUSH(list, ch_glibc_word(glibc, pointers.items[i] + best_offset));
	}
	ch_map_release(&votes);
	CH_ARRAY_RELEASE(&pointers);
	return best > 0;
}
