// libc's thread-locals lie at one offset from every thread pointer. Where the dump leaves those
// out, x86's thread control blocks give themselves away: each holds its own address twice.
#include "heapwalk/glibc/tls.h"

enum {
	CONTROL_BLOCK_ALIGNMENT = 16,
	STACK_TOP = 16 << 10, // holds the control block
	LEAST_REACH = 4096,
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
	uint64_t reach = LEAST_REACH;
	CH_FOR_EACH (module, &process->modules)
		reach += CH_MIN(module->tls_size, UINT32_MAX) + CH_MIN(module->tls_align, UINT16_MAX);
	return reach;
}

// Higher for a slot that is closer to a pointer to an arena; 0 if none is near.
static unsigned nearness_to_arena(const struct ch_glibc *glibc, uint64_t slot)
{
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

bool ch_glibc_read_thread_local(const struct ch_glibc *glibc, ch_glibc_rate *rate, void *context,
                                ch_glibc_words *values)
{
	ch_glibc_words pointers = {0};
	find_thread_pointers(glibc, &pointers);
	uint64_t reach = static_tls_reach(glibc->process), offset = 0, steps = 0;
	unsigned best = 0;
	for (size_t i = 0; i < pointers.count && best < CH_GLIBC_CERTAIN; i++) {
		uint64_t pointer = pointers.items[i];
		struct ch_glibc_scan scan = {.rest = {pointer, pointer + reach},
		                             .stride = glibc->layout.word};
		if (glibc->process->cpu->tls_below_thread_pointer)
			scan.rest = (struct ch_range){pointer - CH_MIN(pointer, reach), pointer};
		while (steps++ < MOST_STEPS && ch_glibc_scan_next(glibc, &scan)) {
			unsigned rating = scan.word ? rate(context, scan.word) : 0;
			if (rating == 1)
				rating = nearness_to_arena(glibc, scan.address);
			// The reach may run into the stack, whose old frames can hold the same value.
			bool is_nearer =
			    glibc->process->cpu->tls_below_thread_pointer && scan.address - pointer > offset;
			if (rating > best || (rating && rating == best && is_nearer)) {
				best = rating;
				offset = scan.address - pointer;
			}
		}
	}
	for (size_t i = 0; best && i < pointers.count; i++)
		CH_PUSH(values, ch_glibc_word(glibc, pointers.items[i] + offset));
	CH_ARRAY_RELEASE(&pointers);
	return best > 0;
}
