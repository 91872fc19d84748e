// The file's pages are mapped again in the order of their addresses, which costs nothing whatever
// their size. Only what is small, or not aligned to pages in the file, is copied.
#include "formats/join.h"

#include "base/units.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	SMALLEST_MAPPED = 64 << 10,
	MOST_MAPPINGS = 8192, // each may take two of the 65,530 that Linux allows a process
	MOST_COPIED = 256 << 20,
};

struct joiner {
	const struct ch_file *file;
	struct ch_process *process;
	uint64_t copied, mappings;
};

// Segments whose addresses are adjacent.
struct stretch {
	struct ch_segment *first, *end;
	uint64_t size;
	bool is_scattered;
};

static struct stretch stretch_from(struct ch_segment *first, const struct ch_segment *limit)
{
	struct stretch stretch = {first, first + 1, first->present, false};
	for (; stretch.end < limit && stretch.end->present &&
	       stretch.end->start == first->start + stretch.size;
	     stretch.end++) {
		stretch.is_scattered |= stretch.end->bytes != first->bytes + stretch.size;
		stretch.size += stretch.end->present;
	}
	return stretch;
}

static bool map_again(struct joiner *joiner, const struct ch_segment *segment, uint8_t *to)
{
	uint64_t offset = segment->bytes - joiner->file->bytes;
	if (joiner->file->fd < 0 || segment->present < SMALLEST_MAPPED ||
	    joiner->mappings == MOST_MAPPINGS ||
	    ((uintptr_t)to | offset | segment->present) % getpagesize())
		return false;
	joiner->mappings++;
	if (mmap(to, segment->present, PROT_READ, MAP_PRIVATE | MAP_FIXED, joiner->file->fd,
	         (off_t)offset) == MAP_FAILED)
		ch_out_of_memory();
	return true;
}

static bool copy(struct joiner *joiner, const struct ch_segment *segment, uint8_t *to)
{
	if (segment->present > MOST_COPIED - joiner->copied)
		return false;
	joiner->copied += segment->present;
	memcpy(to, segment->bytes, segment->present);
	return true;
}

static uint8_t *make_room(struct joiner *joiner, uint64_t size)
{
	if (size < SMALLEST_MAPPED)
		return size <= MOST_COPIED - joiner->copied
		           ? ch_arena_alloc(&joiner->process->arena, size, 1)
		           : NULL;
	uint8_t *room = mmap(NULL, size, PROT_READ | PROT_WRITE,
	                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (room == MAP_FAILED)
		return NULL;
	CH_PUSH(&joiner->process->memory.joined, (struct ch_run){.size = size, .bytes = room});
	return room;
}

// A segment that cannot be moved stays where it is, and is still read by itself.
static bool join(struct joiner *joiner, struct stretch stretch)
{
	uint8_t *room = make_room(joiner, stretch.size);
	bool is_whole = room;
	for (struct ch_segment *segment = stretch.first; room && segment < stretch.end; segment++) {
		uint8_t *to = room + (segment->start - stretch.first->start);
		if (map_again(joiner, segment, to) || copy(joiner, segment, to))
			segment->bytes = to;
		else
			is_whole = false;
	}
	return is_whole;
}

void ch_join_segments(const struct ch_file *file, struct ch_process *process)
{
	struct joiner joiner = {.file = file, .process = process};
	struct ch_memory *memory = &process->memory;
	for (size_t at = 0; at < memory->segments.count;) {
		struct stretch stretch = stretch_from(memory->segments.items + at,
		                                      memory->segments.items + memory->segments.count);
		at += stretch.end - stretch.first;
		if (stretch.is_scattered && !join(&joiner, stretch))
			ch_warn(&process->warnings, CH_WARNING_SCATTERED_MEMORY,
			        "the core holds the %s at %#" PRIx64 " in pieces that could not be put "
			        "together, so a block or variable that spans two of them has no type",
			        ch_size_figure(stretch.size).text, stretch.first->start);
	}
}
