// Dumps keep the first page of every mapped ELF file, and with it the program headers and usually
// the build-id. The headers give a module's true extent: .bss is not a file mapping. They also find
// a module whose first pages are no file mapping any more: see remapped.h.
#include "formats/modules.h"

#include "formats/bare_modules.h"
#include "formats/elf.h"
#include "formats/remapped.h"

#include <elf.h>

enum {
	MOST_PROGRAM_HEADERS = 256,
	MOST_DYNAMIC_ENTRIES = 1024,
	LONGEST_PATH = 4096
};

static bool same_file(const struct ch_segment *a, const struct ch_segment *b)
{
	return a->path && b->path ? strcmp(a->path, b->path) == 0 : a->path == b->path;
}

static void read_build_id(const struct ch_memory *memory, const struct ch_elf_segment *entry,
                          struct ch_module *module)
{
	uint64_t size = CH_MIN(entry->file_size, 4096);
	const uint8_t *bytes = ch_memory_bytes(memory, module->bias + entry->address, size);
	struct ch_cursor notes = ch_cursor_over(bytes, bytes ? size : 0);
	for (struct ch_elf_note note; ch_elf_next_note(&notes, entry->align == 8 ? 8 : 4, &note);) {
		if (ch_elf_note_is(&note, "GNU", NT_GNU_BUILD_ID) && note.content.left <= CH_MAX_BUILD_ID) {
			module->build_id_size = note.content.left;
			memcpy(module->build_id, note.content.next, note.content.left);
		}
	}
}

// False if the segment is not where a loader would have put it: the file was mapped as data.
static bool add_load(const struct ch_process *process, const struct ch_segment *first,
                     const struct ch_elf_segment *entry, struct ch_module *module)
{
	uint64_t start = module->bias + entry->address, end = start + entry->memory_size;
	if (start < module->extent.start ||
	    !ch_memory_is_addressable(&process->memory, start, entry->memory_size))
		return false;
	struct ch_segment *mapped = (struct ch_segment *)ch_memory_segment(&process->memory, start);
	if (entry->flags & PF_W && entry->file_size && mapped && mapped == first)
		return false;
	if (entry->flags & PF_W)
		ch_ranges_add(&module->data, start, end);
	else if (mapped && same_file(mapped, first) && !mapped->present && mapped != first)
		mapped->access |= ch_elf_access(entry); // gcore does not say
	module->extent.end = CH_MAX(module->extent.end, end);
	return true;
}

// The file that is mapped where the headers put this segment, or NULL.
static const char *file_of_load(const struct ch_memory *memory, const struct ch_elf_segment *entry,
                                uint64_t bias)
{
	const struct ch_segment *mapped = ch_memory_segment(memory, bias + entry->address);
	return mapped && ch_is_file_mapping(mapped) &&
	               mapped->start - mapped->file_offset == bias + entry->address - entry->offset
	           ? mapped->path
	           : NULL;
}

static bool has_remapped_code_at(const struct ch_memory *memory, uint64_t address)
{
	const struct ch_segment *mapped = ch_memory_segment(memory, address);
	return mapped && ch_is_remapped_code(memory, mapped);
}

// Code is what gets remapped, so the file of the last segment is the module's own. False if no file
// is mapped and nothing can run: the headers are then data that the program has read.
static bool find_file(const struct ch_memory *memory, const struct ch_elf_segment *entries,
                      uint32_t count, struct ch_module *module)
{
	bool has_code = false;
	for (const struct ch_elf_segment *entry = entries; entry < entries + count; entry++) {
		if (entry->type != PT_LOAD || !entry->file_size)
			continue;
		const char *path = file_of_load(memory, entry, module->bias);
		module->path = path ? path : module->path;
		has_code |=
		    entry->flags & PF_X && has_remapped_code_at(memory, module->bias + entry->address);
	}
	return module->path || has_code;
}

static bool read_headers(const struct ch_process *process, const struct ch_segment *first,
                         bool has_paths, struct ch_module *module)
{
	struct ch_cursor image = ch_cursor_over(first->bytes, first->present);
	struct ch_elf_header header;
	struct ch_error *err = ch_elf_read_header(image, &header);
	ch_error_destroy(err);
	if (err || (header.type != ET_EXEC && header.type != ET_DYN) ||
	    header.machine != process->cpu->elf_machine || header.segment_count > MOST_PROGRAM_HEADERS)
		return false;

	struct ch_elf_segment entries[MOST_PROGRAM_HEADERS];
	for (uint32_t i = 0; i < header.segment_count; i++) {
		if (!ch_elf_read_segment(image, &header, i, &entries[i]))
			return false;
		if (entries[i].type == PT_LOAD && !module->has_headers) {
			module->bias = first->start - (entries[i].address - entries[i].offset);
			module->has_headers = true;
		}
	}
	for (const struct ch_elf_segment *entry = entries; entry < entries + header.segment_count;
	     entry++) {
		if (entry->type == PT_LOAD && !add_load(process, first, entry, module))
			return false;
		if (entry->type == PT_NOTE)
			read_build_id(&process->memory, entry, module);
		if (entry->type == PT_DYNAMIC)
			module->dynamic = module->bias + entry->address;
		if (entry->type == PT_TLS) {
			module->tls_size = entry->memory_size;
			module->tls_align = entry->align;
		}
	}
	ch_ranges_normalize(&module->data);
	return module->has_headers && module->extent.end > module->extent.start &&
	       (!has_paths || find_file(&process->memory, entries, header.segment_count, module));
}

// Without its first page, a module is a run of mappings of one file, some of them executable.
static bool guess_extent(const struct ch_memory *memory, const struct ch_segment *first,
                         struct ch_module *module)
{
	const struct ch_segment *end = memory->segments.items + memory->segments.count;
	bool has_code = false;
	for (const struct ch_segment *segment = first; segment < end; segment++) {
		if (segment > first && ch_is_remapped_code(memory, segment) && segment + 1 < end &&
		    same_file(segment + 1, first)) {
			((struct ch_segment *)segment)->path = NULL; // or the binary would seem not to fit
			has_code = true;
			continue;
		}
		if (!same_file(segment, first) || (segment > first && !segment->file_offset))
			break;
		has_code |= segment->access & CH_EXECUTE;
		module->extent.end = segment->end;
		if (segment->access & CH_WRITE)
			ch_ranges_add(&module->data, segment->start, segment->end);
	}
	ch_ranges_normalize(&module->data);
	return has_code;
}

static bool starts_module(const struct ch_process *process, const struct ch_segment *segment,
                          bool has_paths, struct ch_module *module)
{
	bool is_vdso = segment->start == ch_process_auxv(process, AT_SYSINFO_EHDR);
	*module = (struct ch_module){.path = ch_is_file_mapping(segment) ? segment->path : NULL,
	                             .extent = {segment->start, segment->start}};
	if (is_vdso)
		module->path = "[vdso]";
	bool is_data = (segment->access & (CH_WRITE | CH_EXECUTE)) == CH_WRITE;
	if (module->path ? segment->file_offset : has_paths && is_data)
		return false;
	if (!segment->present)
		return ch_is_file_mapping(segment) && !ch_is_remapped_code(&process->memory, segment) &&
		       guess_extent(&process->memory, segment, module);
	return ch_elf_has_magic(ch_cursor_over(segment->bytes, segment->present)) &&
	       read_headers(process, segment, has_paths, module);
}

// The dump may lack the remapped pages, headers and all. auxv still tells where the program's
// headers were, and the mappings that follow tell its file.
static bool starts_remapped_program(const struct ch_process *process,
                                    const struct ch_segment *segment, struct ch_module *module)
{
	const struct ch_memory *memory = &process->memory;
	if (ch_process_auxv(process, AT_PHDR) - segment->start >= process->page_size)
		return false;
	const struct ch_segment *rest = ch_file_after_remapped(memory, segment);
	if (!rest)
		return false;
	CH_ARRAY_RELEASE(&module->data);
	*module = (struct ch_module){.path = rest->path, .extent.start = segment->start};
	guess_extent(memory, rest, module);
	for (; segment < rest; segment++)
		((struct ch_segment *)segment)->path = NULL; // or the binary would seem not to fit
	return true;
}

static void name_from_memory(struct ch_process *process, const struct ch_module *module,
                             uint64_t address)
{
	CH_AUTO_FREE char *path = ch_memory_string(&process->memory, address, LONGEST_PATH);
	if (module && !module->path && path && *path)
		((struct ch_module *)module)->path = ch_arena_strdup(&process->arena, path);
}

// The loader's list of modules, which an executable's DT_DEBUG leads to; or 0.
static uint64_t find_link_map(const struct ch_process *process, const struct ch_module *module)
{
	const struct ch_memory *memory = &process->memory;
	unsigned word = memory->word_size;
	uint64_t at = module->dynamic, tag, debug, map;
	for (int i = 0; i < MOST_DYNAMIC_ENTRIES && ch_memory_word(memory, at, &tag) && tag != DT_NULL;
	     i++, at += 2 * word) {
		if (tag == DT_DEBUG && ch_memory_word(memory, at + word, &debug) &&
		    ch_memory_word(memory, debug + word, &map))
			return map;
	}
	return 0;
}

// The kernel knows only of the loader when that is run as a command: `ld.so PROGRAM`.
const struct ch_module *ch_modules_executable(const struct ch_process *process)
{
	const struct ch_module *started =
	    ch_process_module(process, ch_process_auxv(process, AT_ENTRY));
	if (!started || ch_process_auxv(process, AT_BASE) || find_link_map(process, started))
		return started;
	CH_FOR_EACH (module, &process->modules) {
		if (find_link_map(process, module))
			return module;
	}
	return started;
}

// For modules of which the dump lists no mapped file.
static void name_from_link_map(struct ch_process *process)
{
	const struct ch_memory *memory = &process->memory;
	unsigned word = memory->word_size;
	name_from_memory(process, process->executable, ch_process_auxv(process, AT_EXECFN));
	uint64_t map = find_link_map(process, process->executable), name, dynamic;
	for (size_t i = 0; map && i < memory->segments.count; i++) {
		if (!ch_memory_word(memory, map + word, &name) ||
		    !ch_memory_word(memory, map + 2 * word, &dynamic) ||
		    !ch_memory_word(memory, map + 3 * word, &map))
			break;
		name_from_memory(process, ch_process_module(process, dynamic), name);
	}
}

void ch_modules_find(struct ch_process *process)
{
	bool has_paths = false;
	CH_FOR_EACH (segment, &process->memory.segments)
		has_paths |= segment->path != NULL;

	uint64_t covered = 0;
	CH_FOR_EACH (segment, &process->memory.segments) {
		struct ch_module module = {0};
		bool is_vdso = segment->start == ch_process_auxv(process, AT_SYSINFO_EHDR);
		if ((segment->start >= covered || is_vdso) &&
		    (starts_module(process, segment, has_paths, &module) ||
		     starts_remapped_program(process, segment, &module))) {
			CH_PUSH(&process->modules, module);
			covered = CH_MAX(covered, module.extent.end);
		} else {
			CH_ARRAY_RELEASE(&module.data);
		}
	}
	if (!has_paths)
		ch_bare_modules_add(process);
	process->executable = ch_modules_executable(process);
	if (process->executable)
		name_from_link_map(process);
	CH_FOR_EACH (module, &process->modules)
		module->path = module->path ? module->path : CH_UNNAMED_MODULE;
}

void ch_modules_settle_executable(struct ch_process *process)
{
	struct ch_module *executable = (struct ch_module *)process->executable;
	if (executable && strcmp(executable->path, CH_UNNAMED_MODULE) == 0 && process->name &&
	    *process->name)
		executable->path = process->name;
	// Without auxv, a partial dump has already said what it lacks.
	if (!executable && process->os == CH_OS_LINUX && (process->auxv.left || !process->partial))
		ch_warn(&process->warnings, CH_WARNING_MISSING_BINARY,
		        "the dump does not show where the program itself is loaded, so its functions, "
		        "variables and types may have no names");
}

void ch_modules_add_bss(struct ch_process *process, const struct ch_memory *mappings)
{
	struct ch_module *executable = (struct ch_module *)process->executable;
	if (!executable || executable->has_headers || !executable->data.count)
		return;
	const struct ch_segment *next = ch_memory_segment(mappings, executable->extent.end);
	if (!next || next->path || !(next->access & CH_WRITE) ||
	    (executable + 1 < process->modules.items + process->modules.count &&
	     executable[1].extent.start < next->end))
		return;
	ch_ranges_add(&executable->data, executable->extent.end, next->end);
	ch_ranges_normalize(&executable->data);
	executable->extent.end = next->end;
}
