// An allocator's code knows a block by its header, its page's number, or the record of its slab or
// span. Every call leaves such values behind in registers and on the stack, so they count only in a
// thread that is inside the allocator, and there only in the frames of that call.
#include "src/engine/leaks/leaks.h"

#include "base/text.h"
#include "base/threads/musl_thread.h"

#include <signal.h>

enum {
	MOST_FRAMES = 64, // from the innermost to the allocator's entry, past any signal handler's
	MOST_FRAME_BYTES = 16 << 10,
	BLIND_FRAME_BYTES = 1024, // stand for the frames that cannot be unwound
	MOST_WORDS = 1 << 22,
};

struct finder {
	const struct ch_unreached *unreached;
	const struct ch_process *process;
	bool is_mid_change; // a walker has seen a lock held, or a change half made
	CH_ARRAY(uint64_t) words;
};

static bool starts_with_any(const char *name, const char *const *prefixes, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (ch_starts_with(name, prefixes[i]))
			return true;
	}
	return false;
}

// An allocator's variables are among the memory that it manages.
static bool holds_allocator(const struct finder *finder, const struct ch_module *module)
{
	CH_FOR_EACH (allocator, &finder->unreached->index->heap->allocators) {
		if (module &&
		    ch_ranges_overlap(&allocator->managed, module->extent.start, module->extent.end))
			return true;
	}
	return false;
}

static bool is_allocators_frame(const struct finder *finder, const struct ch_frame *frame)
{
	static const char *const libraries[] = {"libtcmalloc", "libjemalloc", "libmimalloc",
	                                        "libclang_rt.scudo"};
	static const char *const entries[] = {"malloc",         "calloc",       "realloc", "free",
	                                      "cfree",          "memalign",     "valloc",  "pvalloc",
	                                      "posix_memalign", "aligned_alloc"};
	static const char *const prefixes[] = {
	    "_int_malloc",   "_int_free",     "_int_realloc", "_int_memalign",
	    "_mid_memalign", "__libc_malloc", "tcache_",      "tc_",
	    "tcmalloc::",    "je_",           "_rjem_",       "mi_",
	    "_mi_",          "scudo::",       "operator new", "operator delete"};
	if (!frame->module || !holds_allocator(finder, frame->module))
		return false;
	const char *path = frame->module->path, *name = frame->function;
	if (path && starts_with_any(ch_base_name(path), libraries, CH_LENGTH(libraries)))
		return true;
	if (!name)
		return false;
	name += ch_starts_with(name, "__GI_") ? strlen("__GI_") : 0;
	if (starts_with_any(name, prefixes, CH_LENGTH(prefixes)))
		return true;
	name += ch_starts_with(name, "__libc_") ? strlen("__libc_") : strspn(name, "_");
	for (size_t i = 0; i < CH_LENGTH(entries); i++) {
		if (strcmp(name, entries[i]) == 0)
			return true;
	}
	return false;
}

// Whether it may have been anywhere, as opposed to waiting or ending the process.
static bool was_running(const struct finder *finder, const struct ch_thread *thread)
{
	const struct ch_process *process = finder->process;
	bool has_crashed = process->signal == SIGSEGV || process->signal == SIGBUS;
	// A thread that sends itself a signal has just passed its own id to a system call.
	for (unsigned i = 0; process->signal && i < process->cpu->register_count; i++)
		has_crashed |= thread->registers[i] == thread->id;
	has_crashed |= ch_musl_thread_has_raised(process, thread);
	return !thread->is_in_system_call && !(has_crashed && thread == process->threads.items);
}

// How many of the innermost frames may belong to a call of the allocator. In a stripped libc or
// program, any nameless function may be the allocator's.
static size_t frames_of_call(const struct finder *finder, const struct ch_thread *thread,
                             struct ch_frames frames)
{
	size_t count = 0;
	const struct ch_module *interrupted = NULL;
	for (size_t i = 0; i < CH_MIN(frames.count, MOST_FRAMES); i++) {
		const struct ch_frame *frame = &frames.items[i];
		if (i ? frame[-1].is_signal : was_running(finder, thread))
			interrupted = frame->module;
		else if (!i && finder->is_mid_change && thread->is_in_system_call &&
		         !(finder->process->signal && thread == finder->process->threads.items))
			interrupted =
			    frame->module && ch_module_is_c_library(frame->module) ? frame->module : NULL;
		if (frame->module != interrupted)
			interrupted = NULL;
		if (is_allocators_frame(finder, frame) ||
		    (!frame->function && holds_allocator(finder, interrupted)))
			count = i + 1;
	}
	// An inlined function shares the machine frame of its caller.
	while (count && count < frames.count && frames.items[count - 1].inlined)
		count++;
	return count;
}

static void add_words(struct finder *finder, uint64_t start, uint64_t size)
{
	const struct ch_memory *memory = &finder->process->memory;
	for (uint64_t at = 0, word; at < size && finder->words.count < MOST_WORDS;
	     at += memory->word_size) {
		if (ch_memory_word(memory, start + at, &word) && word)
			CH_PUSH(&finder->words, word);
	}
}

static void add_thread(struct finder *finder, const struct ch_thread *thread)
{
	const struct ch_cpu *cpu = finder->process->cpu;
	struct ch_frames frames = ch_symbols_unwind(finder->unreached->symbols, thread);
	size_t count = frames_of_call(finder, thread, frames);
	if (!count)
		return;
	for (unsigned i = 0; i < cpu->register_count; i++)
		CH_PUSH(&finder->words, thread->registers[i]);
	uint64_t reached = thread->registers[cpu->stack_pointer];
	add_words(finder, reached - cpu->red_zone, cpu->red_zone);
	for (size_t i = 0; i < count; i++) {
		struct ch_range stack = frames.items[i].stack;
		if (frames.items[i].inlined || stack.end <= stack.start)
			continue;
		add_words(finder, stack.start, CH_MIN(stack.end - stack.start, MOST_FRAME_BYTES));
		reached = stack.end;
	}
	if (count == frames.count)
		add_words(finder, reached, BLIND_FRAME_BYTES);
}

static void add_block_at(const struct ch_unreached *unreached, uint64_t address,
                         ch_block_list *blocks)
{
	struct ch_hit hit = ch_index_find(unreached->index, address);
	if (hit.block != CH_NO_BLOCK && !hit.offset && ch_is_ungrouped(unreached->grouper, hit.block))
		CH_PUSH(blocks, hit.block);
}

static void add_blocks(const struct finder *finder, const struct ch_allocator *allocator,
                       ch_block_list *blocks)
{
	CH_AUTO_MAP held = {0};
	CH_FOR_EACH (word, &finder->words) {
		uint64_t address = *word << allocator->page_shift;
		if (ch_map_add(&held, *word) && ch_ranges_contain(&allocator->managed, address))
			add_block_at(finder->unreached, address + allocator->header_size, blocks);
	}
	CH_FOR_EACH (run, &allocator->runs) {
		if (run->record && ch_map_get(&held, run->record).number)
			ch_add_ungrouped(finder->unreached->grouper, run->extent, blocks);
	}
	CH_FOR_EACH (address, &allocator->in_transit)
		add_block_at(finder->unreached, *address, blocks);
}

void ch_excuse_calls_in_flight(const struct ch_unreached *unreached, ch_warnings *warnings)
{
	struct finder finder = {.unreached = unreached,
	                        .process = unreached->process,
	                        .is_mid_change = ch_warnings_have(warnings, CH_WARNING_HEAP_IN_FLUX)};
	CH_FOR_EACH (thread, &finder.process->threads) {
		if (thread->has_registers)
			add_thread(&finder, thread);
	}
	ch_block_list blocks = {0};
	CH_FOR_EACH (allocator, &unreached->index->heap->allocators) {
		if (finder.words.count || finder.is_mid_change)
			add_blocks(&finder, allocator, &blocks);
	}
	size_t count =
	    ch_group_apart(unreached->grouper, CH_GROUP_IN_FLIGHT, &blocks, CH_STATE_UNKNOWN);
	if (count)
		ch_warn(warnings, CH_WARNING_HEAP_IN_FLUX,
		        "a thread was inside malloc or free, and may have had %zu unreached block%s in "
		        "hand; there is no leak verdict on %s",
		        count, count == 1 ? "" : "s", count == 1 ? "it" : "them");
	CH_ARRAY_RELEASE(&blocks);
	CH_ARRAY_RELEASE(&finder.words);
}
