// Every descriptor has a header, a node of the list of all threads, and then the thread's id.
//
// Where TLS lies below the thread pointer, that points at the header, which holds its own address
// twice. Elsewhere the header is blank, and the mark is a constant in the list of robust mutexes,
// just after the id. The thread pointer then lies past the descriptor's end, at a word that leads
// to the thread's table of TLS blocks, whose first entry leads back to just above that word.
#include "base/threads/descriptor.h"

#include "base/map.h"
#include "base/threads/musl_thread.h"

enum {
	ALIGNMENT = 16,
	LEAST_HEADER_WORDS = 24,
	MOST_HEADER_WORDS = 128,
	MARK_WORD = LEAST_HEADER_WORDS + 5, // robust_head.futex_offset
	MARK = -32,
	MOST_TLS_ALIGNMENT = 4096,
	MOST_STATIC_TLS = 16 << 20,
	MOST_ABOVE_DESCRIPTOR = 64 << 10,
};

static uint64_t word_at(const struct ch_process *process, uint64_t address, unsigned index)
{
	uint64_t word;
	address += (uint64_t)index * process->cpu->word_size;
	return ch_memory_word(&process->memory, address, &word) ? word : 0;
}

static bool read_thread_id(const struct ch_process *process, unsigned header_words,
                           struct ch_descriptor *found)
{
	uint64_t node = found->address + (uint64_t)header_words * process->cpu->word_size;
	if (word_at(process, word_at(process, node, 0), 1) != node ||
	    word_at(process, word_at(process, node, 1), 0) != node)
		return false;
	found->node = node;
	found->thread_id = word_at(process, node, 2);
	return true;
}

static bool read_at_thread_pointer(const struct ch_process *process, struct ch_descriptor *found)
{
	// The word between the two tells it from an empty list.
	if (word_at(process, found->address, 2) != found->address ||
	    word_at(process, found->address, 1) == found->address)
		return false;
	found->thread_pointer = found->address;
	for (unsigned words = LEAST_HEADER_WORDS; words < MOST_HEADER_WORDS; words++) {
		if (read_thread_id(process, words, found))
			break;
	}
	return true;
}

static bool read_below_thread_pointer(const struct ch_process *process, struct ch_descriptor *found)
{
	if (!read_thread_id(process, LEAST_HEADER_WORDS, found))
		return false;
	for (uint64_t at = found->address; at - found->address < CH_DESCRIPTOR_SIZE; at += ALIGNMENT) {
		uint64_t table = word_at(process, at, 0), first_block = word_at(process, table, 2);
		if (table - found->address >= at - found->address && first_block > at &&
		    first_block - at <= MOST_TLS_ALIGNMENT && !word_at(process, at, 1)) {
			found->thread_pointer = at;
			return true;
		}
	}
	return false;
}

static bool next_of_glibc(const struct ch_process *process, struct ch_run *run,
                          struct ch_descriptor *ret)
{
	unsigned word = process->cpu->word_size;
	bool is_self_marked = process->cpu->tls_below_thread_pointer;
	uint64_t mark = is_self_marked ? 0 : MARK_WORD * word;
	for (uint64_t at = -run->address % ALIGNMENT; at + mark + word <= run->size; at += ALIGNMENT) {
		uint64_t address = run->address + at;
		if (ch_load(run->bytes + at + mark, word) != (is_self_marked ? address : (uint64_t)MARK))
			continue;
		*ret = (struct ch_descriptor){.address = address};
		if (is_self_marked ? read_at_thread_pointer(process, ret)
		                   : read_below_thread_pointer(process, ret)) {
			*run = (struct ch_run){address + word, run->size - at - word, run->bytes + at + word};
			return true;
		}
	}
	return false;
}

bool ch_descriptor_next(const struct ch_process *process, struct ch_run *run,
                        struct ch_descriptor *ret)
{
	if (!ch_process_runs_on_musl(process))
		return next_of_glibc(process, run, ret);
	struct ch_musl_thread thread;
	if (!ch_musl_thread_next(process, run, &thread))
		return false;
	*ret = thread.descriptor;
	return true;
}

uint64_t ch_descriptor_of(const struct ch_process *process, uint64_t thread_pointer)
{
	struct ch_musl_thread thread;
	if (ch_musl_thread_of(process, thread_pointer, &thread))
		return thread.descriptor.address;
	if (process->cpu->tls_below_thread_pointer)
		return thread_pointer;
	struct ch_range rest = {thread_pointer - CH_MIN(thread_pointer, CH_DESCRIPTOR_SIZE),
	                        thread_pointer};
	for (struct ch_run run; ch_memory_next_run(&process->memory, &rest, &run);) {
		for (struct ch_descriptor found; ch_descriptor_next(process, &run, &found);) {
			if (found.thread_pointer == thread_pointer)
				return found.address;
		}
	}
	return 0;
}

uint64_t ch_static_tls_size(const struct ch_process *process)
{
	uint64_t size = 0;
	CH_FOR_EACH (module, &process->modules)
		size += CH_MIN(module->tls_size, UINT32_MAX) + CH_MIN(module->tls_align, 4096);
	return size;
}

bool ch_descriptor_stack(const struct ch_process *process, uint64_t descriptor,
                         struct ch_range *block)
{
	struct ch_musl_thread thread;
	if (ch_musl_thread_at(process, descriptor, &thread)) {
		*block = thread.block;
		// The program may have put a stack of its own to another use, once its thread had ended.
		return thread.stack.end &&
		       (thread.is_mapped || thread.is_parents || thread.descriptor.thread_id);
	}
	const struct ch_memory *memory = &process->memory;
	unsigned word = memory->word_size;
	uint64_t start, size, most_above = MOST_ABOVE_DESCRIPTOR;
	if (!process->cpu->tls_below_thread_pointer)
		most_above += ch_static_tls_size(process);
	for (uint64_t at = descriptor; at - descriptor < CH_DESCRIPTOR_SIZE; at += word) {
		if (!ch_memory_word(memory, at, &start) || !ch_memory_word(memory, at + word, &size))
			return false;
		uint64_t end = start + size;
		if (start < descriptor && size >= CH_SMALLEST_STACK && end > at &&
		    end - descriptor <= most_above && ch_memory_segment(memory, start)) {
			*block = (struct ch_range){start, end};
			return true;
		}
	}
	return false;
}

struct ch_range ch_static_tls(const struct ch_process *process, uint64_t thread_pointer)
{
	uint64_t size = CH_MIN(ch_static_tls_size(process), MOST_STATIC_TLS);
	size += -size % ALIGNMENT;
	if (process->cpu->tls_below_thread_pointer)
		return (struct ch_range){thread_pointer - CH_MIN(size, thread_pointer), thread_pointer};
	return (struct ch_range){thread_pointer, thread_pointer + ALIGNMENT + size};
}

// Returns how many threads it has given a pointer: 0 or 1.
static size_t recover(const struct ch_map *lacking, const struct ch_descriptor *found)
{
	struct ch_thread *thread =
	    found->thread_id ? ch_map_get(lacking, found->thread_id).pointer : NULL;
	if (!thread || thread->thread_pointer)
		return 0;
	thread->thread_pointer = found->thread_pointer;
	return 1;
}

static size_t recover_from(const struct ch_process *process, const struct ch_map *lacking,
                           struct ch_run whole)
{
	size_t count = 0;
	struct ch_run run = whole;
	for (struct ch_descriptor found; next_of_glibc(process, &run, &found);)
		count += recover(lacking, &found);
	// musl's loader leaves its first descriptor behind, if thread-locals do not fit beside that.
	for (struct ch_musl_thread found; ch_musl_thread_next(process, &whole, &found);) {
		if (found.tls_modules || !ch_static_tls_size(process))
			count += recover(lacking, &found.descriptor);
	}
	return count;
}

void ch_descriptor_recover_thread_pointers(struct ch_process *process)
{
	CH_AUTO_MAP lacking = {0};
	size_t left = 0;
	CH_FOR_EACH (thread, &process->threads) {
		if (!thread->thread_pointer && thread->id) {
			ch_map_at(&lacking, thread->id)->pointer = thread;
			left++;
		}
	}
	// From the top, where stacks and the loader's memory lie, so that the heap is seldom read.
	for (size_t i = process->memory.segments.count; left && i-- > 0;) {
		const struct ch_segment *segment = &process->memory.segments.items[i];
		struct ch_range rest = {segment->start, segment->end};
		for (struct ch_run run;
		     segment->access & CH_WRITE && ch_memory_next_run(&process->memory, &rest, &run);)
			left -= recover_from(process, &lacking, run);
	}
}
