// struct malloc_state is a lock, flags, fastbins (in most builds), and then always: top,
// last_remainder, 127 pairs of bin links, a 16-byte bitmap, and the link to the next arena. An
// empty bin holds its own address less a chunk header, and the last bin is always empty. That finds
// `top`. The ring of arenas leads back to the structure's start, which tells what lies before
// `top`.
#include "heapwalk/glibc/arenas.h"

#include "heapwalk/glibc/params.h"

#include <signal.h>

enum {
	BINS = 127,
	BINMAP_SIZE = 16,
	LOCK_AND_FLAGS = 8,
	NONCONTIGUOUS = 2,
	MOST_ARENAS = 1 << 16,
	MOST_MAIN_ARENAS = 16, // one for each of the loader's namespaces
	MOST_DATA_SIZE = 64 << 20
};

// What lies before `top`, the commonest first.
static const struct head {
	unsigned word, fastbins, top;
} heads[] = {
    {8, 16, 96}, {8, 8, 8}, {8, 8, 88}, {4, 12, 56}, {4, 8, 8}, {4, 8, 48}, {4, 8, 52},
};

static unsigned top_to_next(const struct ch_glibc *glibc)
{
	return (2 + 2 * BINS) * glibc->layout.word + BINMAP_SIZE;
}

bool ch_glibc_is_thread_arena_address(const struct ch_glibc *glibc, uint64_t address)
{
	uint64_t offset = address % ch_glibc_least_heap_alignment(glibc);
	return address > offset &&
	       (offset == 4 * glibc->layout.word || offset == 6 * glibc->layout.word);
}

static bool is_empty_bin(const struct ch_glibc *glibc, uint64_t links)
{
	uint64_t self = links - glibc->layout.header;
	return ch_glibc_word(glibc, links) == self &&
	       ch_glibc_word(glibc, links + glibc->layout.word) == self;
}

// Tolerates a few bad bins, so that damage to one does not hide the arena.
static bool has_bins(const struct ch_glibc *glibc, uint64_t top_field)
{
	unsigned header = glibc->layout.header, bad = 0;
	for (unsigned bin = 1; bin <= BINS && bad <= 8; bin++) {
		uint64_t links = top_field + bin * header, first = ch_glibc_word(glibc, links);
		uint64_t back = first + header + glibc->layout.word;
		bad +=
		    ch_glibc_word(glibc, back) != links - header && !ch_walk_is_missing(glibc->walk, back);
	}
	return bad <= 8 && is_empty_bin(glibc, top_field + BINS * header);
}

static bool is_zero(const struct ch_glibc *glibc, uint64_t start, uint64_t end)
{
	for (uint64_t word; start < end; start += glibc->layout.word) {
		if (!ch_memory_word(glibc->memory, start, &word) || word)
			return false;
	}
	return true;
}

static void set_layout(struct ch_glibc *glibc, const struct head *head, uint64_t arena)
{
	struct ch_glibc_layout *layout = &glibc->layout;
	layout->fastbins = head->fastbins;
	layout->top = head->top;
	// next and next_free; then attached_threads, which only the oldest builds lack.
	layout->system_mem = head->top + top_to_next(glibc) + 2 * layout->word;
	bool is_old = head->fastbins == LOCK_AND_FLAGS && head->top > LOCK_AND_FLAGS;
	if (!is_old || ch_glibc_word(glibc, arena + layout->system_mem) < layout->page)
		layout->system_mem += layout->word;
	layout->arena_size = layout->system_mem + 2 * layout->word;
}

// A process with one thread takes no lock. It is inside malloc when it runs libc's code with the
// arena in a register, unless it got there by crashing.
static bool is_in_a_register(const struct ch_glibc *glibc, uint64_t arena)
{
	const struct ch_process *process = glibc->process;
	const struct ch_module *libc = ch_process_module(process, arena);
	const struct ch_thread *thread = process->threads.items;
	if (process->threads.count != 1 || !libc || !ch_range_contains(libc->extent, thread->pc) ||
	    thread->is_in_system_call || process->signal == SIGABRT || process->signal == SIGSEGV ||
	    process->signal == SIGBUS)
		return false;
	for (unsigned i = 0; i < process->cpu->register_count; i++) {
		if (thread->registers[i] == arena)
			return true;
	}
	return false;
}

static void add_arena(struct ch_glibc *glibc, uint64_t address, bool is_main)
{
	const struct ch_glibc_layout *layout = &glibc->layout;
	uint32_t lock_and_flags[2] = {0};
	ch_memory_read(glibc->memory, address, sizeof(lock_and_flags), lock_and_flags);
	struct ch_glibc_arena arena = {
	    .address = address,
	    .top = ch_glibc_word(glibc, address + layout->top),
	    .system_mem = ch_glibc_word(glibc, address + layout->system_mem),
	    .is_main = is_main,
	    .contiguous = !(lock_and_flags[1] & NONCONTIGUOUS),
	    .busy = lock_and_flags[0] == 1 || lock_and_flags[0] == 2 ||
	            (is_main && is_in_a_register(glibc, address)),
	};
	if (arena.top == address + layout->top)
		arena.top = 0;
	if (is_main) {
		ch_glibc_find_params(glibc, &arena);
		ch_glibc_claim(glibc, address, address + layout->arena_size);
		ch_glibc_claim(glibc, arena.params.extent.start, arena.params.extent.end);
	}
	CH_PUSH(&glibc->arenas, arena);
}

// The head for which a thread arena has its bins in the right place, or NULL.
static const struct head *thread_arena_head(const struct ch_glibc *glibc, uint64_t address)
{
	if (!ch_glibc_is_thread_arena_address(glibc, address))
		return NULL;
	for (const struct head *head = heads; head < heads + CH_LENGTH(heads); head++) {
		uint64_t top_field = address + head->top;
		if (head->word == glibc->layout.word && has_bins(glibc, top_field) &&
		    !is_empty_bin(glibc, top_field + (BINS + 1) * glibc->layout.header))
			return head;
	}
	return NULL;
}

// `next` is the arena's link. When that leads to lost memory, the head is taken to be the commonest
// one that leaves nothing but chunk addresses in the fastbins.
static const struct head *main_arena_head(const struct ch_glibc *glibc, uint64_t top_field,
                                          uint64_t next)
{
	const struct head *found = thread_arena_head(glibc, next);
	for (const struct head *head = heads; !found && head < heads + CH_LENGTH(heads); head++) {
		if (head->word != glibc->layout.word)
			continue;
		bool fits = ch_glibc_is_thread_arena_address(glibc, next);
		for (unsigned at = head->fastbins; fits && at < head->top; at += head->word) {
			uint64_t chunk = ch_glibc_word(glibc, top_field - head->top + at);
			fits = !chunk ||
			       (chunk % glibc->layout.header == 0 && ch_memory_segment(glibc->memory, chunk));
		}
		if (fits || next == top_field - head->top)
			found = head;
	}
	return found;
}

// Before the first malloc, the arena is all zero but for its link to itself.
static const struct head *unused_arena_head(const struct ch_glibc *glibc, uint64_t link,
                                            uint64_t next)
{
	for (const struct head *head = heads; head < heads + CH_LENGTH(heads); head++) {
		if (head->word == glibc->layout.word && link - next == head->top + top_to_next(glibc) &&
		    is_zero(glibc, next, link))
			return head;
	}
	return NULL;
}

static void search_for_main_arenas(struct ch_glibc *glibc, struct ch_range range)
{
	unsigned header = glibc->layout.header, to_next = top_to_next(glibc);
	struct ch_glibc_scan scan = {.rest = range, .stride = glibc->layout.word};
	while (glibc->arenas.count < MOST_MAIN_ARENAS && ch_glibc_scan_next(glibc, &scan)) {
		const struct head *head = NULL;
		uint64_t top_field = 0;
		if (scan.word == scan.address - header && !is_empty_bin(glibc, scan.address + header)) {
			top_field = scan.address - BINS * header;
			if (has_bins(glibc, top_field))
				head = main_arena_head(glibc, top_field, ch_glibc_word(glibc, top_field + to_next));
		} else if (scan.address - scan.word - to_next <= heads[0].top) {
			top_field = scan.address - to_next;
			head = unused_arena_head(glibc, scan.address, scan.word);
		}
		if (!head || ch_glibc_is_thread_arena_address(glibc, top_field - head->top))
			continue;
		if (!glibc->layout.top)
			set_layout(glibc, head, top_field - head->top);
		if (head->top == glibc->layout.top)
			add_arena(glibc, top_field - head->top, true);
	}
}

static void find_main_arenas(struct ch_glibc *glibc)
{
	ch_ranges data = {0};
	CH_FOR_EACH (module, &glibc->process->modules) {
		CH_FOR_EACH (range, &module->data)
			CH_PUSH(&data, *range);
	}
	ch_ranges_normalize(&data);
	CH_FOR_EACH (range, &data)
		search_for_main_arenas(glibc, *range);
	CH_ARRAY_RELEASE(&data);
	if (glibc->arenas.count)
		return;

	// The dump may not say where libc's data is.
	CH_FOR_EACH (segment, &glibc->memory->segments) {
		if (segment->access & CH_WRITE && segment->present <= MOST_DATA_SIZE)
			search_for_main_arenas(glibc, (struct ch_range){segment->start, segment->end});
	}
}

// False if the ring is broken.
static bool follow_ring(struct ch_glibc *glibc, uint64_t main_arena, struct ch_map *seen)
{
	for (uint64_t arena = main_arena; glibc->arenas.count < MOST_ARENAS;) {
		uint64_t link = arena + glibc->layout.top + top_to_next(glibc);
		arena = ch_glibc_word(glibc, link);
		if (arena == main_arena)
			return true;
		if (!thread_arena_head(glibc, arena) || !ch_map_add(seen, arena)) {
			ch_glibc_report(glibc, NULL, ch_glibc_fault_at(glibc, arena), arena, "an arena");
			break;
		}
		add_arena(glibc, arena, false);
	}
	return false;
}

// An arena's first heap starts with the arena's address, a few words on.
static void search_for_thread_arenas(struct ch_glibc *glibc, struct ch_map *seen)
{
	struct ch_glibc_scan scan = {.rest = {0, UINT64_MAX},
	                             .stride = ch_glibc_least_heap_alignment(glibc)};
	while (glibc->arenas.count < MOST_ARENAS && ch_glibc_scan_next(glibc, &scan)) {
		if (scan.word - scan.address > 6 * glibc->layout.word)
			continue;
		const struct head *head = thread_arena_head(glibc, scan.word);
		if (!head || !ch_map_add(seen, scan.word))
			continue;
		if (!glibc->layout.top)
			set_layout(glibc, head, scan.word);
		add_arena(glibc, scan.word, false);
	}
}

void ch_glibc_find_arenas(struct ch_glibc *glibc)
{
	find_main_arenas(glibc);
	struct ch_map seen = {0};
	size_t main_arenas = glibc->arenas.count;
	bool whole = main_arenas > 0;
	for (size_t i = 0; i < main_arenas; i++)
		whole &= follow_ring(glibc, glibc->arenas.items[i].address, &seen);
	if (!whole)
		search_for_thread_arenas(glibc, &seen);
	if (!main_arenas)
		CH_PUSH(&glibc->arenas,
		        (struct ch_glibc_arena){.is_main = true, .fastbins_in_doubt = true});
	ch_map_release(&seen);
}
