// fork() clears a thread's id just as its end does, and puts its stack on the same list. But only
// the end sets the flag EXITING in `cancelhandling`. TERMINATED follows when the thread is joined,
// or at once if it was detached.
#include "base/threads/parent_threads.h"

#include "base/threads/musl_thread.h"

#include <elf.h>

enum {
	// In words: `robust_head.futex_offset` is a constant, and the fields that matter follow it.
	FIRST_MARK_WORD = 24,
	LAST_MARK_WORD = 136,
	JUMP_BUFFER_WORD = 3,
	CANCEL_HANDLING_WORD = 4,
	EXITING = 1 << 4,
	TERMINATED = 1 << 5,

	MOST_TLS_WORDS = 1 << 26, // that are read for all threads
};

bool ch_collect_thread_pointers(const struct ch_process *process, struct ch_map *pointers)
{
	bool knows_all = process->threads.count;
	CH_FOR_EACH (thread, &process->threads) {
		knows_all &= thread->thread_pointer != 0;
		ch_map_add(pointers, thread->thread_pointer);
	}
	return knows_all;
}

struct state {
	uint64_t jump_buffer, flags;
};

// All zero if it cannot be read.
static struct state state_of(const struct ch_memory *memory, uint64_t descriptor)
{
	uint64_t word = memory->word_size, mark = word == 8 ? (uint64_t)-32 : (uint32_t)-20;
	for (unsigned i = FIRST_MARK_WORD; i <= LAST_MARK_WORD; i++) {
		uint64_t at = descriptor + i * word, value;
		struct state state;
		if (ch_memory_word(memory, at, &value) && value == mark &&
		    ch_memory_word(memory, at + JUMP_BUFFER_WORD * word, &state.jump_buffer) &&
		    ch_memory_word(memory, at + CANCEL_HANDLING_WORD * word, &state.flags))
			return state;
	}
	return (struct state){0};
}

// The place from which the thread would unwind, or 0 if it has ended.
static uint64_t jump_buffer_of(const struct ch_memory *memory, uint64_t descriptor)
{
	struct state state = state_of(memory, descriptor);
	return state.flags & EXITING ? 0 : state.jump_buffer;
}

bool ch_thread_awaits_join(const struct ch_memory *memory, uint64_t descriptor)
{
	return (state_of(memory, descriptor).flags & (EXITING | TERMINATED)) == EXITING;
}

// A stack that is about to be used again has its flags cleared, and its thread-locals made anew. A
// thread begins by pointing one of those, `__resp`, into its descriptor; all but the first do.
static bool has_started(const struct ch_process *process, const struct ch_descriptor *thread,
                        uint64_t jump_buffer, uint64_t *budget)
{
	const struct ch_memory *memory = &process->memory;
	const struct ch_segment *first = ch_memory_segment(memory, ch_process_auxv(process, AT_RANDOM));
	if (first && first == ch_memory_segment(memory, jump_buffer))
		return true;
	struct ch_range tls = ch_static_tls(process, thread->thread_pointer);
	for (uint64_t at = tls.start, value; at < tls.end && *budget; at += memory->word_size) {
		--*budget;
		if (ch_memory_word(memory, at, &value) && value - thread->address < CH_DESCRIPTOR_SIZE)
			return true;
	}
	return false;
}

static bool is_parents(const struct ch_process *process, const struct ch_descriptor *thread,
                       uint64_t *budget)
{
	struct ch_musl_thread of_musl;
	if (ch_musl_thread_at(process, thread->address, &of_musl))
		return of_musl.is_parents;
	uint64_t jump_buffer = jump_buffer_of(&process->memory, thread->address);
	return jump_buffer && has_started(process, thread, jump_buffer, budget);
}

void ch_find_parent_threads(const struct ch_process *process, const ch_ranges *where,
                            ch_descriptors *found)
{
	CH_AUTO_MAP running = {0};
	if (!ch_collect_thread_pointers(process, &running))
		return;
	uint64_t budget = MOST_TLS_WORDS;
	CH_FOR_EACH (range, where) {
		struct ch_range rest = *range;
		for (struct ch_run run; ch_memory_next_run(&process->memory, &rest, &run);) {
			for (struct ch_descriptor next; ch_descriptor_next(process, &run, &next);) {
				if (!ch_map_get(&running, next.thread_pointer).number &&
				    is_parents(process, &next, &budget))
					CH_PUSH(found, next);
			}
		}
	}
}
