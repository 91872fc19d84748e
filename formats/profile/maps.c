#include "formats/profile/maps.h"

#include "base/text.h"
#include "formats/profile/words.h"

#include <elf.h>

enum {
	MOST_MAPPINGS = 1 << 16, // of files
	MOST_MODULES = 4096,
	SMALLEST_PAGE = 4 << 10,
	LARGEST_PAGE = 64 << 10,
};

static bool take_access(const char **at, unsigned *access)
{
	static const char *const letters[] = {"r", "w", "x"};
	static const unsigned bits[] = {CH_READ, CH_WRITE, CH_EXECUTE};
	for (size_t i = 0; i < CH_LENGTH(letters); i++) {
		if (ch_take_text(at, letters[i]))
			*access |= bits[i];
		else if (!ch_take_text(at, "-"))
			return false;
	}
	return ch_take_text(at, "p") || ch_take_text(at, "s") || ch_take_text(at, "-");
}

static const char *keep_path(const char *text, struct ch_arena *arena)
{
	char *path = (char *)ch_arena_strdup(arena, text);
	size_t length = strlen(path);
	while (length && strchr(" \t", path[length - 1]))
		path[--length] = '\0';
	if (ch_ends_with(path, " (deleted)"))
		path[length - strlen(" (deleted)")] = '\0';
	return path;
}

static bool has_code(const struct ch_memory *memory, const struct ch_module *module)
{
	const struct ch_segment *end = memory->segments.items + memory->segments.count;
	for (const struct ch_segment *segment = ch_memory_segment_after(memory, module->extent.start);
	     segment && segment < end && segment->start < module->extent.end; segment++) {
		if (segment->access & CH_EXECUTE)
			return true;
	}
	return false;
}

static void drop_last_if_data(struct ch_process *process)
{
	size_t count = process->modules.count;
	if (count && !has_code(&process->memory, &process->modules.items[count - 1]))
		process->modules.count--;
}

// Where a linker packs segments tightly, several of a module's mappings have offset 0.
static void add_to_module(const struct ch_segment *segment, uint64_t inode,
                          struct ch_process *process)
{
	size_t count = process->modules.count;
	struct ch_module *last = count ? &process->modules.items[count - 1] : NULL;
	if (count && strcmp(last->path, segment->path) == 0 &&
	    (segment->file_offset || (segment->start - last->extent.end < LARGEST_PAGE &&
	                              segment->start - last->extent.start < 4 * LARGEST_PAGE))) {
		last->extent.end = segment->end;
		return;
	}
	drop_last_if_data(process);
	count = process->modules.count;
	// Some maps list only code.
	uint64_t room = segment->start - (count ? process->modules.items[count - 1].extent.end : 0);
	if (segment->file_offset <= room && count < MOST_MODULES)
		CH_PUSH(&process->modules,
		        (struct ch_module){.path = segment->path,
		                           .extent = {segment->start - segment->file_offset, segment->end},
		                           .inode = inode});
}

bool ch_maps_add(const char *line, struct ch_process *process)
{
	struct ch_segment segment = {0};
	uint64_t device, inode;
	if (!ch_take_number(&line, 16, &segment.start) || !ch_take_text(&line, "-") ||
	    !ch_take_number(&line, 16, &segment.end) || segment.end <= segment.start ||
	    !take_access(&line, &segment.access) || !ch_take_number(&line, 16, &segment.file_offset) ||
	    !ch_take_number(&line, 16, &device) || !ch_take_text(&line, ":") ||
	    !ch_take_number(&line, 16, &device) || !ch_take_number(&line, 10, &inode))
		return false;
	// The kernel repeats a line when the map changes while it is being read.
	size_t count = process->memory.segments.count;
	if (ch_take_end(&line) || *line == '[' || count == MOST_MAPPINGS ||
	    (count && segment.start < process->memory.segments.items[count - 1].end))
		return true;
	segment.path = keep_path(line, &process->arena);
	add_to_module(&segment, inode, process);
	CH_PUSH(&process->memory.segments, segment);
	return true;
}

void ch_maps_finish(struct ch_process *process)
{
	drop_last_if_data(process);
	uint64_t bounds = LARGEST_PAGE;
	CH_FOR_EACH (segment, &process->memory.segments)
		bounds |= segment->start | segment->end;
	process->page_size = CH_MAX(bounds & -bounds, SMALLEST_PAGE);
	// Only the size of a word matters, since each binary says which CPU its code is for.
	process->cpu = bounds >> 32 ? ch_cpu_for_elf(EM_X86_64, 8) : ch_cpu_for_elf(EM_386, 4);
	process->memory.word_size = process->cpu->word_size;
	CH_FOR_EACH (module, &process->modules) {
		const char *name = ch_base_name(module->path);
		if (!process->executable && !ch_ends_with(name, ".so") && !strstr(name, ".so."))
			process->executable = module;
	}
}
