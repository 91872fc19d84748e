// Minidumps, as Windows, Breakpad, Crashpad and LLDB write them.
#include "formats/dump.h"
#include "formats/format.h"
#include "formats/minidump/reader.h"

#include <elf.h>
#include <inttypes.h>

enum {
	HEADER_SIZE = 32,
	VERSION = 0xa793,
	DIRECTORY_ENTRY_SIZE = 12,
	SYSTEM_INFO_SIZE = 24, // as far as the platform
	MISC_HAS_PID = 1,
	LONGEST_NAME = 64,
	LONGEST_AUXV = 4096,
};

static const struct {
	uint16_t architecture, elf_machine;
	unsigned word_size;
} cpus[] = {
    {0, EM_386, 4},
    {9, EM_X86_64, 8},
    {12, EM_AARCH64, 8},
    {0x8003, EM_AARCH64, 8}, // Breakpad's number, from before Windows had one
};

static enum ch_os os_of(uint32_t platform)
{
	switch (platform) {
	case 1:
	case 2:
		return CH_OS_WINDOWS;
	case 0x8101:
	case 0x8102: // iOS
		return CH_OS_MACOS;
	case 0x8201:
	case 0x8203: // Android
		return CH_OS_LINUX;
	default:
		return CH_OS_OTHER;
	}
}

static struct ch_error *read_directory(struct ch_minidump *dump)
{
	if (dump->file.left < HEADER_SIZE)
		return ch_error_create(CH_ERROR_MISSING, "the minidump is cut short inside its header");
	if (ch_minidump_field(dump->file, 4, 2) != VERSION)
		return ch_error_corrupt("the minidump's header is damaged: unknown version");
	uint64_t size = ch_minidump_field(dump->file, 8, 4) * DIRECTORY_ENTRY_SIZE;
	struct ch_cursor list = ch_minidump_bytes(dump, ch_minidump_field(dump->file, 12, 4), size);
	if (size && !list.left)
		return ch_error_create(CH_ERROR_MISSING,
		                       "the minidump is cut short before its list of streams");
	for (struct ch_cursor entry; ch_minidump_next(&list, DIRECTORY_ENTRY_SIZE, &entry);) {
		uint32_t type = ch_minidump_field(entry, 0, 4);
		if (type)
			CH_PUSH(&dump->streams,
			        (struct ch_minidump_stream){type, ch_minidump_location(dump, entry, 4)});
	}
	return NULL;
}

static struct ch_error *read_system(struct ch_minidump *dump)
{
	struct ch_process *process = dump->process;
	struct ch_cursor system = ch_minidump_stream(dump, CH_STREAM_SYSTEM);
	if (system.left < SYSTEM_INFO_SIZE && dump->expected_size > dump->file.left)
		return ch_error_create(CH_ERROR_MISSING,
		                       "the minidump is cut short before the stream that names its CPU");
	if (system.left < SYSTEM_INFO_SIZE)
		return ch_error_corrupt("the minidump is damaged: no stream names its CPU");
	unsigned architecture = ch_minidump_field(system, 0, 2);
	for (size_t i = 0; i < CH_LENGTH(cpus); i++) {
		if (cpus[i].architecture == architecture)
			process->cpu = ch_cpu_for_elf(cpus[i].elf_machine, cpus[i].word_size);
	}
	if (!process->cpu)
		return ch_error_create(CH_ERROR_UNSUPPORTED,
		                       "minidumps of this CPU (architecture %#x) are not supported",
		                       architecture);
	process->memory.word_size = process->cpu->word_size;
	process->os = os_of(ch_minidump_field(system, 20, 4));
	return NULL;
}

// The value of a line of /proc/PID/status, or NULL. The caller frees it.
static char *status_value(struct ch_cursor status, const char *key)
{
	for (struct ch_cursor line; ch_minidump_next_line(&status, &line);) {
		const uint8_t *start = ch_cursor_bytes(&line, strlen(key));
		if (start && memcmp(start, key, strlen(key)) == 0)
			return ch_strndup((const char *)line.next, CH_MIN(line.left, LONGEST_NAME));
	}
	return NULL;
}

static void read_identity(struct ch_minidump *dump)
{
	struct ch_process *process = dump->process;
	struct ch_cursor status = ch_minidump_stream(dump, CH_STREAM_LINUX_STATUS);
	CH_AUTO_FREE char *name = status_value(status, "Name:\t");
	CH_AUTO_FREE char *pid = status_value(status, "Tgid:\t");
	process->name = name ? ch_arena_strdup(&process->arena, name) : NULL;
	process->pid = pid ? strtoul(pid, NULL, 10) : 0;
	struct ch_cursor misc = ch_minidump_stream(dump, CH_STREAM_MISC);
	if (ch_minidump_field(misc, 4, 4) & MISC_HAS_PID)
		process->pid = ch_minidump_field(misc, 8, 4);

	if (process->os == CH_OS_LINUX)
		process->auxv = ch_minidump_stream(dump, CH_STREAM_LINUX_AUXV);
	process->auxv.left = CH_MIN(process->auxv.left, LONGEST_AUXV);
	uint64_t page = ch_process_auxv(process, AT_PAGESZ);
	process->page_size = page == 16384 || page == 65536 ? page : 4096;
}

static void report_losses(const struct ch_minidump *dump)
{
	struct ch_process *process = dump->process;
	if (dump->expected_size > dump->file.left) {
		uint64_t missing = dump->expected_size - dump->file.left;
		process->partial = true;
		ch_warn(&process->warnings, CH_WARNING_TRUNCATED,
		        "the minidump is cut short: at least %" PRIu64 " of %" PRIu64
		        " bytes (%.1f%%) are missing",
		        missing, dump->expected_size, 100.0 * missing / dump->expected_size);
	} else if (dump->damaged) {
		process->partial = true;
		ch_warn(&process->warnings, CH_WARNING_CORRUPT_DUMP,
		        "some of the minidump's records are damaged, and were passed over");
	}
}

static void release(struct ch_minidump *dump)
{
	CH_ARRAY_RELEASE(&dump->streams);
	ch_memory_release(&dump->captured);
	ch_memory_release(&dump->mappings);
	CH_ARRAY_RELEASE(&dump->kernel_pages);
}

static struct ch_error *read_minidump(const struct ch_file *file, struct ch_process *process)
{
	__attribute__((cleanup(release))) struct ch_minidump dump = {
	    .file = ch_cursor_over(file->bytes, file->size), .process = process};
	CH_TRY(read_directory(&dump));
	CH_TRY(read_system(&dump));
	read_identity(&dump);
	ch_minidump_read_threads(&dump);
	ch_minidump_read_mappings(&dump);
	ch_minidump_read_memory(&dump);
	ch_minidump_read_modules(&dump);
	report_losses(&dump);
	ch_minidump_judge_coverage(&dump);
	return NULL;
}

// The list of memory may lie anywhere, even last.
static uint64_t claimed_size(struct ch_cursor head)
{
	bool has_streams = ch_minidump_field(head, 4, 2) == VERSION && ch_minidump_field(head, 8, 4);
	return has_streams ? CH_SIZE_UNCLAIMED : 0;
}

static bool recognize(const struct ch_file *file)
{
	return file->size >= 4 && memcmp(file->bytes, "MDMP", 4) == 0;
}

const struct ch_dump_format ch_format_minidump = {
    .name = "minidump",
    .recognize = recognize,
    .claimed_size = claimed_size,
    .read = read_minidump,
};
