#include "heapwalk/glibc/damage.h"

#include "base/text.h"
#include "heapwalk/common/calls_in_flight.h"

#include <signal.h>

enum {
	BINS = 127,
	LEAST_LARGE_CHUNK = 1024,
	LONGEST_MESSAGE = 1024
};

static uint64_t chunk_size(const struct ch_glibc *glibc, uint64_t chunk)
{
	return ch_glibc_word(glibc, chunk + glibc->layout.word) & ~(uint64_t)CH_GLIBC_FLAGS;
}

static bool looks_free(const struct ch_glibc *glibc, uint64_t chunk)
{
	uint64_t size = chunk_size(glibc, chunk);
	return size >= glibc->layout.min_chunk && ch_glibc_word(glibc, chunk + size) == size;
}

// A write that covers a whole free chunk takes its footer too, but not the next chunk's flag.
static bool is_flagged_free(const struct ch_glibc *glibc, uint64_t chunk)
{
	uint64_t size = chunk_size(glibc, chunk);
	return size >= glibc->layout.min_chunk && chunk_size(glibc, chunk + size) &&
	       !(ch_glibc_word(glibc, chunk + size + glibc->layout.word) & CH_GLIBC_PREV_INUSE);
}

// The links are the chunk's words 2 and 3, and 4 and 5: each pair points opposite ways.
static uint64_t link_of(const struct ch_glibc *glibc, uint64_t chunk, unsigned index)
{
	return ch_glibc_word(glibc, chunk + index * glibc->layout.word);
}

static bool is_returned(const struct ch_glibc *glibc, uint64_t chunk, unsigned index)
{
	uint64_t other = link_of(glibc, chunk, index);
	return link_of(glibc, other, index ^ 1) == chunk ||
	       (other % glibc->layout.header == 0 &&
	        ch_walk_is_missing(glibc->walk, other + (index ^ 1) * glibc->layout.word));
}

static void note_link(const struct ch_glibc *glibc, struct ch_glibc_region *region, uint64_t chunk,
                      unsigned index)
{
	const struct ch_glibc_layout *layout = &glibc->layout;
	// Of two chunks that disagree, the one whose link leads to nothing free was written to.
	uint64_t other = link_of(glibc, chunk, index);
	if ((looks_free(glibc, other) || is_flagged_free(glibc, other)) &&
	    !is_returned(glibc, other, index ^ 1) &&
	    !looks_free(glibc, link_of(glibc, other, index ^ 1))) {
		chunk = other;
		index ^= 1;
	}
	struct ch_finding finding = ch_glibc_finding(
	    glibc, CH_DAMAGE_LINK, chunk + index * layout->word,
	    "a link of a free chunk on a bin is overwritten", "a free chunk that links back to it");
	finding.block = ch_glibc_block_of(layout, chunk, chunk + chunk_size(glibc, chunk));
	finding.is_free = true;
	finding.leads_to = finding.found + layout->header;
	ch_glibc_note(region, CH_GLIBC_DAMAGED, finding);
}

bool ch_glibc_is_on_a_bin(const struct ch_glibc *glibc, const struct ch_glibc_arena *arena,
                          uint64_t chunk, uint64_t *budget)
{
	// A bin's two links lie where a chunk's would, and the first bin's follow the top's two words.
	for (unsigned bin = 0; arena->address && bin < BINS; bin++) {
		uint64_t head = arena->address + glibc->layout.top + bin * glibc->layout.header;
		for (unsigned index = 2; index <= 3; index++) {
			for (uint64_t at = head; *budget; --*budget) {
				uint64_t next = link_of(glibc, at, index);
				if (next == chunk)
					return true;
				if (next == head || link_of(glibc, next, index ^ 1) != at)
					break;
				at = next;
			}
		}
	}
	return false;
}

void ch_glibc_blame_bin_links(const struct ch_glibc *glibc, struct ch_glibc_region *region,
                              uint64_t chunk)
{
	for (unsigned index = 2; index <= 3; index++) {
		if (!is_returned(glibc, chunk, index))
			note_link(glibc, region, chunk, index);
	}
}

void ch_glibc_check_size_links(const struct ch_glibc *glibc, struct ch_glibc_region *region,
                               uint64_t chunk)
{
	for (unsigned index = 4; index <= 5 && chunk_size(glibc, chunk) >= LEAST_LARGE_CHUNK; index++) {
		if (link_of(glibc, chunk, index) && !is_returned(glibc, chunk, index))
			note_link(glibc, region, chunk, index);
	}
}

static bool is_in_libc(const struct ch_glibc *glibc, const struct ch_thread *thread)
{
	const struct ch_module *libc =
	    ch_process_module(glibc->process, glibc->arenas.items[0].address);
	return !libc || ch_range_contains(libc->extent, thread->pc);
}

static bool holds(const struct ch_glibc *glibc, const struct ch_thread *thread, uint64_t value)
{
	return is_in_libc(glibc, thread) && ch_thread_holds(glibc->process, thread, value);
}

// Whether something from outside stopped it in libc's code, which may then be malloc's.
static bool was_interrupted(const struct ch_glibc *glibc, const struct ch_thread *thread)
{
	const struct ch_process *process = glibc->process;
	bool has_crashed = ch_thread_has_faulted(process, thread) ||
	                   ch_thread_has_raised(process, thread) ||
	                   (thread == process->threads.items && *glibc->walk->abort_message);
	return !has_crashed && !thread->is_in_system_call && is_in_libc(glibc, thread);
}

bool ch_glibc_is_any_thread_interrupted(const struct ch_glibc *glibc)
{
	CH_FOR_EACH (thread, &glibc->process->threads) {
		if (was_interrupted(glibc, thread))
			return true;
	}
	return false;
}

// A tcache has no lock, and the compiler may order the stores of a push or a pop as it likes.
static bool is_held(const struct ch_glibc *glibc, uint64_t block)
{
	CH_FOR_EACH (thread, &glibc->process->threads) {
		if (was_interrupted(glibc, thread) &&
		    (holds(glibc, thread, block) || holds(glibc, thread, block - glibc->layout.header)))
			return true;
	}
	return false;
}

static void report_block(struct ch_glibc *glibc, const struct ch_glibc_arena *arena, uint64_t block,
                         struct ch_finding finding)
{
	uint64_t chunk = block - glibc->layout.header;
	struct ch_glibc_block listed = ch_glibc_block_at(glibc, block);
	finding.block =
	    listed.region ? (struct ch_range){block, block + ch_glibc_block_size(listed)}
	                  : ch_glibc_block_of(&glibc->layout, chunk, chunk + chunk_size(glibc, chunk));
	finding.is_free = true;
	bool is_changing = !arena && is_held(glibc, block);
	ch_glibc_report_finding(glibc, arena, is_changing ? CH_GLIBC_CHANGING : CH_GLIBC_DAMAGED,
	                        finding);
}

void ch_glibc_blame_word(struct ch_glibc *glibc, const struct ch_glibc_arena *arena, uint64_t block,
                         unsigned index, const char *message, const char *expected)
{
	report_block(glibc, arena, block,
	             ch_glibc_finding(glibc, CH_DAMAGE_LINK, block + index * glibc->layout.word,
	                              message, expected));
}

enum whereabouts {
	NOWHERE,
	UNWALKED, // in memory that may be heap
	ALLOCATED,
	ON_A_BIN
};

static enum whereabouts locate(const struct ch_glibc *glibc, uint64_t address)
{
	const struct ch_segment *segment = ch_memory_segment(glibc->memory, address);
	if (address % glibc->layout.alignment || !segment || !ch_glibc_is_anonymous(segment))
		return NOWHERE;
	CH_FOR_EACH (region, &glibc->regions) {
		if (!ch_range_contains(region->extent, address))
			continue;
		if (ch_blocks_search(&region->blocks.live, address) != CH_NO_BLOCK)
			return ALLOCATED;
		if (ch_blocks_search(&region->blocks.free, address) != CH_NO_BLOCK)
			return ON_A_BIN;
	}
	return UNWALKED;
}

void ch_glibc_blame_list(struct ch_glibc *glibc, const struct ch_glibc_arena *arena, uint64_t slot,
                         struct ch_glibc_list_end end)
{
	glibc->walk->partial = true;
	if (glibc->walk->findings->count >= CH_MOST_FINDINGS)
		return;
	enum whereabouts place = locate(glibc, end.stray);
	struct ch_glibc_block stray = ch_glibc_block_at(glibc, end.stray);
	bool is_listed = stray.region && stray.region->use[stray.index] == CH_GLIBC_CACHED;
	bool may_be_misread = !glibc->safe_linking && !glibc->plain_linking;
	bool has_key = glibc->tcache_key &&
	               ch_glibc_word(glibc, end.stray + glibc->layout.word) == glibc->tcache_key;
	if (ch_walk_is_missing(glibc->walk, end.stray) ||
	    (glibc->process->partial && (place == UNWALKED || may_be_misread))) {
		ch_glibc_report(glibc, arena, CH_GLIBC_ABSENT, slot, "part of the free list");
	} else if (place == UNWALKED && glibc->has_gaps) {
		return; // what made the gap has been reported
	} else if (is_listed || (place == ON_A_BIN && has_key)) {
		const char *message =
		    arena       ? "a block was freed twice: a fastbin comes to it a second time"
		    : is_listed ? "a block was freed twice: a tcache list comes to it a second time"
		                : "a block was freed twice: it is both in a tcache and on a bin";
		report_block(glibc, arena, end.stray,
		             (struct ch_finding){
		                 .kind = CH_DAMAGE_DOUBLE_FREE, .address = end.stray, .message = message});
	} else if (stray.region && !ch_range_contains(end.sizes, ch_glibc_block_size(stray)) &&
	           (!end.is_plain || !end.last)) {
		// A protected link does not come out as a block's address by chance.
		report_block(glibc, arena, end.stray,
		             ch_glibc_finding(glibc, CH_DAMAGE_HEADER, end.stray - glibc->layout.word,
		                              "the header of a free chunk is overwritten",
		                              "the size of the list that it is on"));
	} else {
		struct ch_finding finding = ch_glibc_finding(
		    glibc, end.last ? CH_DAMAGE_LINK : CH_DAMAGE_STRUCTURE, end.last ? end.last : slot,
		    !end.last ? "the head of a free list is wrong, as it is once a block with "
		                "an overwritten link has been handed out again"
		    : arena   ? "the link of a free block on a fastbin is overwritten"
		              : "the link of a free block in a tcache is overwritten",
		    "a link to a free block of the list's size, or the end of the list");
		finding.leads_to = end.stray;
		if (end.last)
			report_block(glibc, arena, end.last, finding);
		else
			ch_glibc_report_finding(glibc, arena, CH_GLIBC_DAMAGED, finding);
	}
}

// Failed assertions and fortified functions leave their messages in the same place.
static bool is_from_malloc(const char *message)
{
	static const char *const starts[] = {
	    "free(): ",
	    "malloc(): ",
	    "realloc(): ",
	    "double free or ",
	    "corrupted size vs",
	    "corrupted double-linked list",
	    "munmap_chunk(): ",
	    "mremap_chunk(): ",
	    "malloc_consolidate(): ",
	    "invalid fastbin ",
	    "int_mallinfo(): ",
	    "tcache_thread_shutdown(): ",
	    "break adjusted to",
	    "Fatal glibc error: malloc",
	};
	// Before 2.27 the program's name comes first.
	bool is_old =
	    ch_starts_with(message, "*** Error in ") || ch_starts_with(message, "*** glibc detected ");
	for (size_t i = 0; i < CH_LENGTH(starts); i++) {
		if (is_old ? strstr(message, starts[i]) != NULL : ch_starts_with(message, starts[i]))
			return true;
	}
	return false;
}

// __abort_msg points at a mapping of its own, which holds its size and then the text.
static char *find_abort_message(const struct ch_glibc *glibc, uint64_t arena)
{
	struct ch_glibc_scan scan = {.rest = ch_glibc_data_around(glibc, arena),
	                             .stride = glibc->layout.word};
	while (ch_glibc_scan_next(glibc, &scan)) {
		uint32_t size;
		if (!scan.word || scan.word % glibc->layout.page ||
		    !ch_memory_read(glibc->memory, scan.word, 4, &size) || size != glibc->layout.page)
			continue;
		CH_AUTO_FREE char *message =
		    ch_memory_string(glibc->memory, scan.word + 4, LONGEST_MESSAGE);
		if (message && is_from_malloc(message)) {
			CH_AUTO_TEXT safe = {0};
			ch_text_add_safe(&safe, message, strcspn(message, "\n"));
			return ch_text_take(&safe);
		}
	}
	return NULL;
}

void ch_glibc_find_crash(struct ch_glibc *glibc)
{
	char **message = glibc->walk->abort_message;
	size_t busy = 0;
	CH_FOR_EACH (arena, &glibc->arenas) {
		if (arena->is_main && arena->address && !*message)
			*message = find_abort_message(glibc, arena->address);
		busy += arena->busy;
	}
	// A call that died of what it found never lets go of its lock. A lone thread takes none.
	const struct ch_thread *first = glibc->process->threads.items;
	size_t threads = glibc->process->threads.count;
	bool has_fault = threads && glibc->process->signal == SIGSEGV;
	CH_FOR_EACH (arena, &glibc->arenas) {
		bool has_failed =
		    (*message && busy == 1) || (has_fault && holds(glibc, first, arena->address));
		arena->may_be_changing =
		    arena->busy ? !has_failed
		                : arena->is_main && threads == 1 && was_interrupted(glibc, first);
	}
}

bool ch_glibc_is_pointed_at(const struct ch_glibc *glibc, uint64_t address)
{
	struct ch_glibc_scan scan = {.rest = {0, UINT64_MAX}, .stride = glibc->layout.word};
	while (ch_glibc_scan_next(glibc, &scan)) {
		if (scan.word == address)
			return true;
	}
	return false;
}
