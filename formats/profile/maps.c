#include "formats/profile/maps.h"

#include "base/text.h"
#include "formats/remapped.h"

#include <elf.h>

enum {
	MOST_MODULES = 4096,
	SMALLEST_PAGE = 4 << 10,
	LARGEST_PAGE = 64 << 10,
};

struct builder {
	struct ch_process *process;
	// Of the last module.
	bool has_code, has_remapped_code, has_variables;
	// Since the last mapping of a file.
	bool follows_code;
	const struct ch_segment *first_remapped; // if those mappings may start a module
};

static struct ch_module *last_module(const struct ch_process *process)
{
	return process->modules.count ? &process->modules.items[process->modules.count - 1] : NULL;
}

// Generated code may lie between two mappings of a file of data, which has no variables.
static void end_module(struct builder *builder)
{
	if (builder->process->modules.count && !builder->has_code &&
	    !(builder->has_remapped_code && builder->has_variables))
		builder->process->modules.count--;
	builder->has_code = true;
}

// Where a linker packs segments tightly, several of a module's mappings have offset 0.
static bool continues(const struct ch_module *module, const struct ch_segment *segment)
{
	return module && strcmp(module->path, segment->path) == 0 &&
	       (segment->file_offset || (segment->start - module->extent.end < LARGEST_PAGE &&
	                                 segment->start - module->extent.start < 4 * LARGEST_PAGE));
}

static bool start_module(struct builder *builder, const struct ch_map_line *line)
{
	struct ch_process *process = builder->process;
	const struct ch_segment *segment = &line->segment;
	const struct ch_module *last = last_module(process);
	// Some maps list only code.
	uint64_t start = builder->first_remapped
	                     ? builder->first_remapped->start
	                     : segment->start - CH_MIN(segment->file_offset, segment->start);
	if (start < (last ? last->extent.end : CH_LOWEST_ADDRESS) ||
	    process->modules.count == MOST_MODULES)
		return false;
	struct ch_module module = {.path = segment->path,
	                           .extent.start = start,
	                           .inode = line->inode,
	                           .build_id_size = line->build_id_size};
	memcpy(module.build_id, line->build_id, sizeof(module.build_id));
	CH_PUSH(&process->modules, module);
	builder->has_code = builder->has_variables = false;
	builder->has_remapped_code = builder->first_remapped;
	return true;
}

static void add_file_mapping(struct builder *builder, const struct ch_map_line *line)
{
	const struct ch_segment *segment = &line->segment;
	if (continues(last_module(builder->process), segment)) {
		builder->has_remapped_code |= builder->follows_code;
	} else {
		end_module(builder);
		if (!start_module(builder, line))
			return;
	}
	last_module(builder->process)->extent.end = segment->end;
	builder->has_code |= !!(segment->access & CH_EXECUTE);
	builder->has_variables |= !!(segment->access & CH_WRITE);
}

static int by_start(const void *left, const void *right)
{
	const struct ch_map_line *a = left, *b = right;
	return a->segment.start != b->segment.start ? CH_COMPARE(a->segment.start, b->segment.start)
	                                            : CH_COMPARE(a->segment.end, b->segment.end);
}

// The kernel repeats a line when the map changes while it is being read.
static void drop_overlaps(struct ch_map_lines *lines)
{
	CH_SORT(&lines->mappings, by_start);
	size_t kept = 0;
	CH_FOR_EACH (line, &lines->mappings) {
		if (!kept || line->segment.start >= lines->mappings.items[kept - 1].segment.end)
			lines->mappings.items[kept++] = *line;
	}
	lines->mappings.count = kept;
}

static void find_modules(const struct ch_map_lines *lines, struct ch_process *process)
{
	struct ch_memory all = {0};
	CH_FOR_EACH (line, &lines->mappings)
		CH_PUSH(&all.segments, line->segment);
	struct builder builder = {.process = process};
	CH_FOR_EACH (segment, &all.segments) {
		const struct ch_map_line *line = &lines->mappings.items[segment - all.segments.items];
		if (!ch_is_file_mapping(segment) || ch_is_remapped_code(&all, segment)) {
			builder.follows_code |= !!(segment->access & CH_EXECUTE);
			if (!builder.first_remapped && ch_file_after_remapped(&all, segment))
				builder.first_remapped = segment;
			continue;
		}
		add_file_mapping(&builder, line);
		builder.follows_code = false;
		builder.first_remapped = NULL;
		// A binary is checked against these, and a brief line may span several of its segments.
		if (!line->is_brief)
			CH_PUSH(&process->memory.segments, *segment);
	}
	end_module(&builder);
	ch_memory_release(&all);
}

void ch_maps_describe(struct ch_map_lines *lines, struct ch_process *process)
{
	drop_overlaps(lines);
	find_modules(lines, process);
	uint64_t bounds = LARGEST_PAGE;
	CH_FOR_EACH (line, &lines->mappings)
		bounds |= line->segment.start | line->segment.end;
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
