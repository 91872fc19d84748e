#include "formats/remapped.h"

#include "base/text.h"

enum {
	MOST_PIECES = 4,
	// Old linkers start a module's data this much further on in memory than in the file.
	LARGEST_GAP = (2 << 20) + (64 << 10),
};

bool ch_is_file_mapping(const struct ch_segment *segment)
{
	const char *path = segment->path;
	return path && strcmp(path, "/anon_hugepage") != 0 && strcmp(path, "/dev/zero") != 0 &&
	       !ch_starts_with(path, "/SYSV") &&
	       !ch_starts_with(ch_base_name(path), "libhugetlbfs.tmp.");
}

static bool is_of_file(const struct ch_segment *segment, const char *path)
{
	return segment && segment->path && strcmp(segment->path, path) == 0;
}

bool ch_is_remapped_code(const struct ch_memory *memory, const struct ch_segment *segment)
{
	if (!(segment->access & CH_EXECUTE))
		return false;
	if (!ch_is_file_mapping(segment))
		return true;
	// A memfd, or a file on hugetlbfs: it is mapped once, and what follows is the rest of another.
	const struct ch_segment *before = segment > memory->segments.items ? segment - 1 : NULL;
	const struct ch_segment *after = ch_memory_segment_after(memory, segment->end);
	if (!after || !ch_is_file_mapping(after) || is_of_file(after, segment->path) ||
	    is_of_file(before, segment->path))
		return false;
	return is_of_file(before, after->path) ||
	       (after->file_offset &&
	        (!(after->access & CH_EXECUTE) || after->start - after->file_offset == segment->start));
}

// The data of a very small module is mapped from offset 0 too. It is writable, or is followed by
// what is, whereas a module's first page is followed by its code.
static bool starts_file(const struct ch_memory *memory, const struct ch_segment *segment)
{
	const struct ch_segment *last = ch_memory_segment(memory, segment->end);
	if (!is_of_file(last, segment->path))
		last = segment;
	return !segment->file_offset && (segment->access & CH_EXECUTE || !(last->access & CH_WRITE));
}

const struct ch_segment *ch_file_after_remapped(const struct ch_memory *memory,
                                                const struct ch_segment *first)
{
	const struct ch_segment *end = memory->segments.items + memory->segments.count;
	bool has_code = false;
	for (const struct ch_segment *next = first; next < end && next <= first + MOST_PIECES; next++) {
		bool is_code = ch_is_remapped_code(memory, next);
		if (!is_code && ch_is_file_mapping(next)) {
			uint64_t gap = next->start - next->file_offset - first->start;
			uint64_t most = next->access & CH_EXECUTE ? 0 : LARGEST_GAP;
			return has_code && gap <= most && !starts_file(memory, next) ? next : NULL;
		}
		if ((!is_code && next->access != CH_READ) || (next > first && next->start != next[-1].end))
			break;
		has_code |= is_code;
	}
	return NULL;
}
