// Linux ELF cores, as the kernel and gcore write them.
#include "formats/core_notes.h"
#include "formats/dump.h"
#include "formats/elf.h"
#include "formats/foreign.h"
#include "formats/format.h"
#include "formats/modules.h"

#include <elf.h>
#include <inttypes.h>

enum {
	// Writers use one. More than a few only make the same work over again.
	MOST_NOTE_SEGMENTS = 8,
	MOST_SEGMENTS = 1 << 22,
	MOST_THREADS = 1 << 18,
};

struct reader {
	struct ch_cursor file;
	struct ch_process *process;
	uint64_t expected_size;
	uint64_t held; // bytes of memory, over all segments
	bool damaged;
	struct ch_cursor notes[MOST_NOTE_SEGMENTS];
	size_t note_count;
};

// What the file has of a segment's content.
static struct ch_cursor content_of(struct reader *reader, const struct ch_elf_segment *entry)
{
	if (entry->file_size)
		reader->expected_size = CH_MAX(reader->expected_size, entry->offset + entry->file_size);
	if (entry->offset >= reader->file.left)
		return (struct ch_cursor){0};
	return ch_cursor_slice(reader->file, entry->offset,
	                       CH_MIN(entry->file_size, reader->file.left - entry->offset));
}

static void add_segment(struct reader *reader, const struct ch_elf_segment *entry)
{
	if (entry->type == PT_NOTE && reader->note_count < MOST_NOTE_SEGMENTS) {
		reader->notes[reader->note_count++] = content_of(reader, entry);
		return;
	}
	// Content at offset 0 would be the ELF header.
	uint64_t end = entry->address + entry->memory_size;
	if (entry->type != PT_LOAD || entry->file_size > entry->memory_size ||
	    !ch_memory_is_addressable(&reader->process->memory, entry->address, entry->memory_size) ||
	    entry->offset > UINT64_MAX - entry->file_size || (entry->file_size && !entry->offset) ||
	    (entry->address | end) % 8) {
		reader->damaged |= entry->type < PT_LOOS;
		return;
	}
	struct ch_cursor content = content_of(reader, entry);
	// Segments that share bytes would let a small file pose as endless memory.
	if (content.left > reader->file.left - reader->held) {
		reader->damaged = true;
		return;
	}
	reader->held += content.left;
	CH_PUSH(&reader->process->memory.segments, (struct ch_segment){
	                                               .start = entry->address,
	                                               .end = end,
	                                               .bytes = content.next,
	                                               .present = content.left,
	                                               .lost = entry->file_size - content.left,
	                                               .access = ch_elf_access(entry),
	                                           });
}

static struct ch_error *check_header(struct ch_cursor file, const struct ch_elf_header *header,
                                     struct ch_process *process)
{
	if (header->type == ET_EXEC || header->type == ET_DYN)
		return ch_error_create(CH_ERROR_UNSUPPORTED,
		                       "this is an executable or a library, not a core dump; name the "
		                       "core, and pass the program with --exe if it has moved");
	if (header->type != ET_CORE)
		return ch_error_create(CH_ERROR_UNSUPPORTED, "this ELF file is not a core dump");
	CH_TRY(ch_foreign_check_core(file, header));
	process->cpu = ch_cpu_for_elf(header->machine, header->word_size);
	if (!process->cpu)
		return ch_error_create(CH_ERROR_UNSUPPORTED,
		                       "cores of this CPU (ELF machine %u, %u-bit) are not supported",
		                       header->machine, 8 * header->word_size);
	return NULL;
}

static void report_losses(const struct reader *reader)
{
	struct ch_process *process = reader->process;
	if (reader->expected_size > reader->file.left) {
		uint64_t missing = reader->expected_size - reader->file.left;
		process->partial = true;
		ch_warn(&process->warnings, CH_WARNING_TRUNCATED,
		        "the core is cut short: %" PRIu64 " of %" PRIu64 " bytes (%.1f%%) are missing; "
		        "check `ulimit -c` and the free disk space where it was written",
		        missing, reader->expected_size, 100.0 * missing / reader->expected_size);
	} else if (reader->damaged) {
		process->partial = true;
		ch_warn(&process->warnings, CH_WARNING_CORRUPT_DUMP,
		        "some of the core's program headers or notes are damaged, and were passed over");
	}
}

static struct ch_error *read_core(const struct ch_file *file, struct ch_process *process)
{
	struct reader reader = {.file = ch_cursor_over(file->bytes, file->size), .process = process};
	struct ch_elf_header header;
	CH_TRY(ch_elf_read_header(reader.file, &header));
	CH_TRY(check_header(reader.file, &header, process));

	if (header.segment_count > MOST_SEGMENTS)
		return ch_error_create(CH_ERROR_UNSUPPORTED,
		                       "the core claims %" PRIu32 " segments, and the limit is %d",
		                       header.segment_count, MOST_SEGMENTS);

	process->memory.word_size = header.word_size;
	for (uint32_t i = 0; i < header.segment_count; i++) {
		struct ch_elf_segment entry;
		if (!ch_elf_read_segment(reader.file, &header, i, &entry))
			return ch_error_create(CH_ERROR_MISSING,
			                       "the core is cut short inside its program headers");
		add_segment(&reader, &entry);
	}
	if (!process->memory.segments.count)
		return ch_error_corrupt("the core describes no memory");
	reader.damaged |= !ch_memory_finish(&process->memory);

	for (size_t i = 0; i < reader.note_count; i++)
		reader.damaged |= !ch_core_read_notes(reader.notes[i], process);
	if (process->threads.count > MOST_THREADS)
		return ch_error_create(CH_ERROR_UNSUPPORTED,
		                       "the core claims %zu threads, and the limit is %d",
		                       process->threads.count, MOST_THREADS);
	ch_process_drop_null_page(process);
	uint64_t page = ch_process_auxv(process, AT_PAGESZ);
	process->page_size = page == 16384 || page == 65536 ? page : 4096;
	ch_modules_find(process);
	ch_modules_add_bss(process, &process->memory);
	report_losses(&reader);
	return NULL;
}

static uint64_t claimed_size(struct ch_cursor head)
{
	struct ch_elf_header header;
	struct ch_error *error = ch_elf_read_header(head, &header);
	ch_error_destroy(error);
	if (error || header.type != ET_CORE || !ch_cpu_for_elf(header.machine, header.word_size))
		return 0;
	uint64_t size = header.segments_offset < head.left ? 0 : CH_SIZE_UNCLAIMED;
	for (uint32_t i = 0; i < header.segment_count; i++) {
		struct ch_elf_segment entry;
		if (!ch_elf_read_segment(head, &header, i, &entry))
			return CH_SIZE_UNCLAIMED;
		if (entry.file_size && entry.offset < UINT64_MAX - entry.file_size)
			size = CH_MAX(size, entry.offset + entry.file_size);
	}
	return size;
}

static bool recognize(const struct ch_file *file)
{
	return ch_elf_has_magic(ch_cursor_over(file->bytes, file->size));
}

const struct ch_dump_format ch_format_elf_core = {
    .name = "core",
    .recognize = recognize,
    .claimed_size = claimed_size,
    .read = read_core,
    .needs_joining = true,
};
