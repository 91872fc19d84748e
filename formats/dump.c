#include "formats/dump.h"

#include "base/threads/blank_stacks.h"
#include "base/threads/descriptor.h"
#include "formats/foreign.h"
#include "formats/format.h"
#include "formats/join.h"
#include "formats/modules.h"

#include <unistd.h>

static const struct ch_dump_format *const formats[] = {&ch_format_elf_core, &ch_format_minidump};

// Smaller holes cost more to find than to scan.
enum {
	HOLE_STEP = 256 << 10
};

// The kernel leaves pages that were never touched as holes in the file.
static void find_holes(const struct ch_file *file, struct ch_memory *memory)
{
	CH_FOR_EACH (segment, &memory->segments) {
		// A reader may have copied a segment's bytes out of the file.
		if (segment->present < HOLE_STEP ||
		    (uintptr_t)segment->bytes - (uintptr_t)file->bytes >= file->size)
			continue;
		off_t start = segment->bytes - file->bytes, end = start + segment->present;
		for (off_t at = start; at < end;) {
			off_t hole = lseek(file->fd, at, SEEK_HOLE);
			if (hole < 0 || hole >= end)
				break;
			off_t data = lseek(file->fd, hole, SEEK_DATA);
			if (data < 0 || data > end)
				data = end;
			// Whole words only, so that a scan of what is left stays aligned.
			ch_ranges_add(&memory->zeros, segment->start + ((hole - start + 63) & ~63),
			              segment->start + ((data - start) & ~63));
			at = CH_MAX(data, hole + HOLE_STEP);
		}
	}
	ch_ranges_normalize(&memory->zeros);
}

static const struct ch_dump_format *format_of(const uint8_t *head, size_t size)
{
	struct ch_file file = {.fd = -1, .bytes = head, .size = size};
	for (size_t i = 0; i < CH_LENGTH(formats); i++) {
		if (formats[i]->recognize(&file))
			return formats[i];
	}
	return NULL;
}

bool ch_is_dump(const uint8_t *head, size_t size)
{
	return format_of(head, size);
}

uint64_t ch_dump_claimed_size(const uint8_t *head, size_t size)
{
	const struct ch_dump_format *format = format_of(head, size);
	return format ? format->claimed_size(ch_cursor_over(head, size)) : 0;
}

// Even when every byte of the dump is there, the checksum that would verify them is not.
static void report_cut(const struct ch_file *file, struct ch_process *process)
{
	if (!file->cut_container)
		return;
	process->partial = true;
	ch_warn(&process->warnings, CH_WARNING_TRUNCATED,
	        "the %s data is cut short, and was read as far as it goes", file->cut_container);
}

struct ch_error *ch_dump_read(const struct ch_file *file, struct ch_process **ret)
{
	for (size_t i = 0; i < CH_LENGTH(formats); i++) {
		if (!formats[i]->recognize(file))
			continue;
		CH_AUTO(ch_process) *process = CH_NEW(struct ch_process);
		process->format = formats[i]->name;
		report_cut(file, process);
		CH_TRY(formats[i]->read(file, process));
		find_holes(file, &process->memory);
		if (formats[i]->needs_joining)
			ch_join_segments(file, process);
		ch_descriptor_recover_thread_pointers(process);
		ch_report_blank_stacks(process);
		if (!process->threads.count) {
			process->partial = true;
			ch_warn(&process->warnings, CH_WARNING_NO_THREADS,
			        "the dump holds no threads, so stacks and registers cannot be read");
		}
		ch_modules_settle_executable(process);
		*ret = CH_MOVE(process);
		return NULL;
	}
	return ch_foreign_refuse_file(ch_cursor_over(file->bytes, file->size));
}
