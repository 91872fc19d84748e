// The module list. On Linux it only adds to what the memory tells: its sizes leave out .bss, and
// LLDB's cover no more than a module's first segment.
#include "formats/modules.h"

#include "base/text.h"
#include "formats/minidump/reader.h"

#include <elf.h>

enum {
	MODULE_SIZE = 108,
	LONGEST_NAME = 8192,     // in bytes
	ELF_RECORD = 0x4270454c, // "LEpB", then a build-id
	PDB_RECORD = 0x53445352, // "RSDS", then a GUID, an age and a file name
	LLDB_CHECKSUM_SIZE = 4,  // what it gives for a file with no build-id
	GUID_SIZE = 16,
	REPLACEMENT_CHARACTER = 0xfffd,
};

static void add_utf8(struct ch_text *text, uint32_t code)
{
	static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
	unsigned more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
	uint8_t bytes[4];
	for (unsigned i = more; i; i--, code >>= 6)
		bytes[i] = 0x80 | (code & 0x3f);
	bytes[0] = leads[more] | code;
	ch_text_add_bytes(text, bytes, more + 1);
}

// Windows allows unpaired surrogates in a name, where iconv would give up on all of it.
static void add_utf16(struct ch_text *text, struct ch_cursor in)
{
	for (uint32_t code; (code = ch_cursor_uint(&in, 2));) {
		if (code >> 10 == 0xd800 >> 10 && ch_minidump_field(in, 0, 2) >> 10 == 0xdc00 >> 10)
			code = 0x10000 + ((code & 0x3ff) << 10 | (ch_cursor_uint(&in, 2) & 0x3ff));
		else if (code >> 11 == 0xd800 >> 11)
			code = REPLACEMENT_CHARACTER;
		add_utf8(text, code);
	}
}

// `budget` keeps modules that share one long name from taking more memory than the file does.
static const char *read_name(struct ch_minidump *dump, uint32_t offset, uint64_t *budget)
{
	uint64_t size = ch_minidump_field(ch_minidump_bytes(dump, offset, 4), 0, 4);
	if (size > LONGEST_NAME || size > *budget) {
		dump->damaged = true;
		size = 0;
	}
	*budget -= size;
	CH_AUTO_TEXT name = {0};
	add_utf16(&name, ch_minidump_bytes(dump, offset + 4ULL, size));
	if (ch_ends_with(ch_text_string(&name), " (deleted)"))
		ch_text_truncate(&name, name.length - strlen(" (deleted)"));
	return name.length ? ch_arena_strdup(&dump->process->arena, name.bytes) : CH_UNNAMED_MODULE;
}

static void read_id(const struct ch_process *process, struct ch_cursor in, struct ch_module *module)
{
	// A GUID is written with its first three fields as numbers.
	static const uint8_t as_written[] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
	uint32_t kind = ch_cursor_uint(&in, 4);
	if (kind == ELF_RECORD && in.left > LLDB_CHECKSUM_SIZE && in.left <= CH_MAX_BUILD_ID) {
		module->build_id_size = in.left;
		memcpy(module->build_id, in.next, in.left);
	} else if (kind == PDB_RECORD && in.left >= GUID_SIZE + 4) {
		module->build_id_size = GUID_SIZE;
		for (size_t i = 0; i < GUID_SIZE; i++)
			module->build_id[i] = in.next[process->os == CH_OS_LINUX ? i : as_written[i]];
		module->pdb_age = ch_minidump_field(in, GUID_SIZE, 4);
	}
	// Breakpad gives zeros when it could not read the file.
	static const uint8_t none[CH_MAX_BUILD_ID];
	if (memcmp(module->build_id, none, sizeof(none)) == 0)
		module->build_id_size = module->pdb_age = 0;
}

static void complete_module(struct ch_module *found, const struct ch_module *listed)
{
	if (strcmp(found->path, CH_UNNAMED_MODULE) == 0)
		found->path = listed->path;
	// Writers make up an id for a file that has none, so its own headers have the last word.
	if (!found->has_headers && found->extent.start == listed->extent.start) {
		found->build_id_size = listed->build_id_size;
		memcpy(found->build_id, listed->build_id, sizeof(found->build_id));
	}
}

static int by_address(const void *left, const void *right)
{
	const struct ch_module *a = left, *b = right;
	return CH_COMPARE(a->extent.start, b->extent.start);
}

// Images in macOS's shared cache claim sizes that reach into their neighbours.
static void make_disjoint(struct ch_process *process)
{
	CH_SORT(&process->modules, by_address);
	struct ch_module *modules = process->modules.items;
	size_t kept = 0;
	CH_FOR_EACH (module, &process->modules) {
		struct ch_range *before = kept ? &modules[kept - 1].extent : NULL;
		if (before && before->start == module->extent.start) {
			CH_ARRAY_RELEASE(&module->data);
			continue;
		}
		if (before)
			before->end = CH_MIN(before->end, module->extent.start);
		modules[kept++] = *module;
	}
	process->modules.count = kept;
}

// Where no stream gives the access of mappings, any part of an image may be code.
static void allow_code(struct ch_process *process)
{
	CH_FOR_EACH (segment, &process->memory.segments) {
		if (ch_process_module(process, segment->start))
			segment->access |= CH_EXECUTE;
	}
}

void ch_minidump_read_modules(struct ch_minidump *dump)
{
	struct ch_process *process = dump->process;
	if (process->os == CH_OS_LINUX)
		ch_modules_find(process);

	CH_ARRAY(struct ch_module) others = {0};
	struct ch_cursor list = ch_minidump_list(dump, CH_STREAM_MODULES, MODULE_SIZE);
	// Every writer lists the executable first.
	uint64_t first = ch_minidump_address(dump, list, 0), budget = dump->file.left;
	for (struct ch_cursor record; ch_minidump_next(&list, MODULE_SIZE, &record);) {
		uint64_t start = ch_minidump_address(dump, record, 0);
		uint64_t size = ch_minidump_field(record, 8, 4);
		// LLDB lists a module that is not loaded at address -1.
		if (!size || start < CH_LOWEST_ADDRESS ||
		    !ch_memory_is_addressable(&process->memory, start, size))
			continue;
		struct ch_module listed = {
		    .path = read_name(dump, ch_minidump_field(record, 20, 4), &budget),
		    .extent = {start, start + size},
		};
		read_id(process, ch_minidump_location(dump, record, 76), &listed);
		struct ch_module *found = (struct ch_module *)ch_process_module(process, start);
		if (found)
			complete_module(found, &listed);
		else
			CH_PUSH(&others, listed);
	}
	CH_FOR_EACH (module, &others)
		CH_PUSH(&process->modules, *module);
	CH_ARRAY_RELEASE(&others);
	make_disjoint(process);
	if (process->os != CH_OS_LINUX && !dump->is_mapped)
		allow_code(process);

	process->executable = ch_process_auxv(process, AT_ENTRY) ? ch_modules_executable(process)
	                                                         : ch_process_module(process, first);
	ch_modules_add_bss(process, &dump->mappings);
}
